# SPDX-License-Identifier: GPL-2.0-or-later
# Part of QEMU's build, as tests/qtest/backplane.
lab = declare_dependency(
  dependencies: [qemuutil, qos, zlib],
  include_directories: '.',
  link_with: static_library(
    'backplane-lab', 'lib/asi-bench.c', 'lib/asi-card.c', 'lib/asi-peer.c',
    'lib/card.c', 'lib/endpoint.c', 'lib/ht.c', 'lib/ht-peer.c', 'lib/lab.c',
    'lib/metro.c',
    'lib/mlink.c', 'lib/pair.c', 'lib/peer.c', 'lib/pmon.c',
    'lib/rapidio-bench.c', 'lib/rapidio-peer.c',
    'lib/relay.c', 'lib/rig.c', 'lib/rig-asi.c', 'lib/rig-mlink.c',
    'lib/rig-rapidio.c', 'lib/slot.c',
    'lib/tsi721.c',
    backplane_lib_sources, genh,
    include_directories: '..', dependencies: [qemuutil, qos, zlib]))

# NAME is built from NAME-test.c.
backplane_qtests = [
  'asi-class',
  'asi-congestion',
  'asi-device',
  'asi-gather',
  'asi-link',
  'asi-management',
  'asi-meter',
  'asi-routing',
  'asi-switch',
  'asi-transfer',
  'asi-tunnel',
  'bad-peer',
  'cable',
  'cable-aim',
  'cable-capture',
  'cable-fault',
  'circular',
  'device-fault',
  'hot-plug',
  'ht-capability',
  'ht-error',
  'ht-training',
  'length',
  'metro-fault',
  'metro-routing',
  'metro-setting',
  'metro-wire',
  'mlink-operation',
  'mlink-processor',
  'mlink-retry',
  'mlink-wire',
  'own-bar',
  'pmon-counter',
  'pmon-event',
  'pmon-table',
  'rapidio-capture',
  'rapidio-channel',
  'rapidio-coherence',
  'rapidio-congestion',
  'rapidio-endpoint',
  'rapidio-endpoint-fabric',
  'rapidio-fabric',
  'rapidio-io',
  'rapidio-link',
  'rapidio-message',
  'rapidio-multicast',
  'rapidio-saved',
  'rapidio-shared',
  'rapidio-stall',
  'rapidio-stream',
  'rapidio-switch',
  'rapidio-traffic',
  'rapidio-xoff',
  'tsi721-device',
  'tsi721-dma',
  'tsi721-event',
  'tsi721-inbox',
  'tsi721-outbox',
  'tsi721-window',
]

backplane_qtest_programs = []
foreach name : backplane_qtests
  program = executable(name + '-test', name + '-test.c',
                       include_directories: '..', dependencies: lab)
  backplane_qtest_programs += program
  test(name, program, args: ['--tap', '-k'], protocol: 'tap', timeout: 600,
       env: {'QTEST_QEMU_BINARY': './qemu-system-x86_64'}, suite: 'backplane')
endforeach
alias_target('backplane-qtests', backplane_qtest_programs, libqos)
