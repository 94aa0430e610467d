# SPDX-License-Identifier: GPL-2.0-or-later
gio = dependency('gio-2.0')
cluster_fixture = declare_dependency(
  dependencies: gio,
  include_directories: contracts,
  link_with: static_library(
    'cluster-fixture', 'fixture.c', 'network.c', 'rapidio.c', backplane_lib_sources,
    include_directories: contracts,
    c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    dependencies: gio))

# NAME is built from NAME-test.c.
cluster_tests = [
  'asi-discovery',
  'asi-manager',
  'capture',
  'decode',
  'hosts-command',
  'hosts-network',
  'hosts-run',
  'hosts-topology',
  'launcher-clusters',
  'launcher-firmware',
  'launcher-linux',
  'launcher-metro',
  'launcher-run',
  'launcher-saved',
  'launcher-scenario',
  'launcher-schema',
  'launcher-switches',
  'launcher-topology',
  'launcher-watch',
  'pmon',
  'firmware',
  'firmware-asi',
  'firmware-ledger',
  'firmware-link',
  'firmware-mlink',
  'firmware-network',
  'firmware-programs',
  'firmware-rapidio',
  'firmware-rapidio-errors',
  'firmware-rapidio-hosts',
  'firmware-rapidio-shapes',
  'linux-ht-link',
  'linux-guest',
  'linux-modules',
  'linux-rapidio',
  'linux-rapidio-endpoint',
  'linux-rapidio-shapes',
  'tutorial',
  'linux-mlink',
  'linux-mlink-peers',
  'linux-metro',
  'linux-asi',
  'linux-asi-mixed',
  'memory',
  'metro-examples',
]

foreach name : cluster_tests
  test(name,
       executable(name + '-test', name + '-test.c',
                  dependencies: cluster_fixture),
       suite: 'cluster', protocol: 'tap', timeout: 900)
endforeach

subdir('soak')

# These call the launcher's own code too.
foreach name : ['launcher-help', 'launcher-mutation']
  test(name,
       executable(name + '-test', name + '-test.c',
                  dependencies: [cluster_fixture, launcher]),
       suite: 'cluster', protocol: 'tap', timeout: 900)
endforeach

# Its kernel takes too long to build for every run: see make check-debug-kernel.
executable('debug-kernel-test', 'debug-kernel-test.c',
           dependencies: cluster_fixture)
if has_linux_guest
  executable('asi-dev-check', 'asi-dev-check.c', '../../lib/asi-route.c',
             kwargs: guest_tool)
  executable('mlink-dev-check', 'mlink-dev-check.c', kwargs: guest_tool)
endif
