# SPDX-License-Identifier: GPL-2.0-or-later
# Firmware on Advanced Switching: a node and then the switches move into new
# processes in mid-transfer.
nodes:
  n0..n2: {guest: firmware, devices: {as0: asi-endpoint}}
switches:
  s0: {type: asi-switch, ports: 3}
links:
  - [n0..n2.as0, s0.0..2]
steps:
  - {node: n0, run: all-to-all start --delivery checked}
  - until: {n1.as0.traffic.packets: "> 50"}
  - pause: n1
  - save: n1
  - restore: n1
  - pause: switches
  - save: switches
  - restore: switches
  - name: every message arrived once
    node: n0
    run: all-to-all stop
    expect: " 0 lost, 0 duplicated, 0 corrupted"
  - {node: n1, run: all-to-all --delivery checked, expect: ^3 nodes exchanged}
  - expect: {n1.boots: 1}
