# SPDX-License-Identifier: GPL-2.0-or-later
# A ring of Advanced Switching loses a link under load, and then its manager.
# See docs/scenarios.md.
#
#    n0 - s0 ------- s1 - n1
#           \       /
#            - s2 -
#              |
#              n2
nodes:
  n0..n2:
    guest: firmware
    devices: {as0: asi-endpoint}
switches:
  s0..s2: {type: asi-switch, ports: 3}
links:
  - [n0..n2.as0, s0..s2.0]
  - [s0..s1.1, s1..s2.2]
  - [s2.1, s0.2]
steps:
  - {node: n2, run: all-to-all start --delivery checked --rate 200}
  - name: traffic takes the direct way from s0 to s1
    node: n0
    run: asi routes
    expect: "^n0 to n1: s0.1 s1.0 "

  - cut: s0.1
  - name: the manager routes round the cut
    node: n0
    run: asi routes
    until: "^n0 to n1: s0.2 s2.2 s1.0 "
  - name: every message arrived once
    node: n2
    run: all-to-all stop
    expect: " 0 lost, 0 duplicated, 0 corrupted"
  - mend: s0.1

  - {node: n2, run: asi managers, expect: "primary:? n0"}
  - stop: n0
  - name: the secondary takes over
    node: n2
    run: asi managers
    until: "primary:? n1"
  - {node: n2, run: asi ping n1}
