# SPDX-License-Identifier: GPL-2.0-or-later
# Firmware on METRO: a node and then the switches move into new
# processes in mid-transfer.
nodes:
  n0..n2: {guest: firmware}
switches:
  net: metro
steps:
  - {node: n0, run: all-to-all start}
  - until: {n1.ht0.traffic.packets: "> 50"}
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
  - {node: n1, run: all-to-all, expect: ^3 nodes exchanged}
  - expect: {n1.boots: 1}
