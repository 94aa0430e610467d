# SPDX-License-Identifier: GPL-2.0-or-later
cc = meson.get_compiler('c')

launcher_args = ['-D_GNU_SOURCE', '-Wno-missing-field-initializers']

# All but main(), so that unit tests can link to it.
launcher_deps = [
  glib,
  dependency('gio-2.0'),
  dependency('json-glib-1.0', version: '>=1.6'),
  dependency('yaml-0.1'),
  cc.find_library('fdt'),
  cc.find_library('m'),
]
launcher = declare_dependency(
  compile_args: launcher_args,
  dependencies: launcher_deps,
  include_directories: [contracts, '.'],
  link_with: static_library(
    'launcher',
    'base/channel.c',
    'base/journal.c',
    'base/process.c',
    'base/spelling.c',
    'base/table.c',
    'base/task.c',
    'base/util.c',
    'cli/client.c',
    'cli/examples.c',
    'cli/manual.c',
    'cli/request.c',
    'cluster/asi.c',
    'cluster/cables.c',
    'cluster/capture.c',
    'cluster/cluster.c',
    'cluster/metro.c',
    'cluster/node.c',
    'cluster/power.c',
    'cluster/rapidio.c',
    'cluster/registry.c',
    'cluster/saved.c',
    'cluster/session.c',
    'cluster/state-file.c',
    'commands/boot.c',
    'commands/capture.c',
    'commands/device.c',
    'commands/exec.c',
    'commands/gdb.c',
    'commands/graph.c',
    'commands/help.c',
    'commands/link.c',
    'commands/node.c',
    'commands/run.c',
    'commands/saved.c',
    'commands/status.c',
    'commands/top.c',
    'commands/trigger.c',
    'commands/watch.c',
    'decode/asi.c',
    'decode/command.c',
    'decode/rapidio-packet.c',
    'decode/rapidio-symbol.c',
    'decode/report.c',
    'guest/agent.c',
    'guest/image-cache.c',
    'guest/image.c',
    'guest/job.c',
    'guest/log.c',
    'guest/monitor.c',
    'guest/role-rapidio.c',
    'guest/role.c',
    'qemu/arguments.c',
    'qemu/catalogue.c',
    'qemu/qmp.c',
    'scenario/command.c',
    'scenario/condition.c',
    'scenario/evidence.c',
    'scenario/player.c',
    'scenario/results.c',
    'scenario/steps.c',
    'topology/devices.c',
    'topology/document.c',
    'topology/fabric.c',
    'topology/links.c',
    'topology/metro.c',
    'topology/nodes.c',
    'topology/quantity.c',
    'topology/rapidio.c',
    'topology/switches.c',
    'topology/topology.c',
    'watch/describe.c',
    'watch/drawing.c',
    'watch/tables.c',
    'watch/traffic.c',
    'watch/waits.c',
    backplane_lib_sources,
    c_args: launcher_args,
    dependencies: launcher_deps,
    include_directories: contracts))

backplane = executable(
  'backplane', 'main.c',
  c_args: '-DVERSION="@0@"'.format(meson.project_version()),
  dependencies: launcher)

custom_target(output: 'backplane.1', command: [backplane, 'manual'],
              capture: true, build_by_default: true)

# `make dissector` installs these headers, and then has them looked for again.
wireshark = dependency('wireshark', version: '>=4.0', include_type: 'system',
                       required: false)
if wireshark.found()
  subdir('wireshark')
endif
