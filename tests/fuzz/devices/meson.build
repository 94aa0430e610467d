# SPDX-License-Identifier: GPL-2.0-or-later
roms = custom_target(output: 'qemu-bundle', command: link_roms)
program = executable(
  'fuzz-devices', 'asi.c', 'cable.c', 'driver.c', 'faults.c', 'ht.c', 'main.c',
  'mlink.c', 'pmon.c', 'rapidio.c', 'rapidio-endpoint.c', 'rig.c', 'tsi721.c',
  'wire.c',
  include_directories: '../../sanitized',
  objects: plain_objects,
  c_args: '-fno-sanitize=fuzzer-no-link', # only the models guide it
  link_args: '-Wl,--wrap=port_wait,--wrap=qemu_poll_ns',
  link_depends: [qemu_utilities, roms],
  dependencies: [fuzzer, sanitized_qemu])

foreach target : ['asi-endpoint', 'asi-switch', 'cable', 'ht-link', 'metro',
                  'mlink', 'pmon', 'rapidio-endpoint', 'rapidio-switch',
                  'tsi721']
  fuzzers += {target: program}
endforeach
