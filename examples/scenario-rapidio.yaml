# SPDX-License-Identifier: GPL-2.0-or-later
# Linux's own RapidIO drivers, on a ring of switches. They ride out bit errors
# and a peer that stands still, and a new scan goes round a cut link. See
# docs/scenarios.md.
#
#    a - s0 ------- s1 - b
#          \       /
#           - s2 -
nodes:
  a: &node
    guest: linux
    devices: {rio0: tsi721}
  b: *node
switches:
  s0..s2: {type: rapidio-switch, ports: 3}
links:
  - [a.rio0, s0.0]
  - [b.rio0, s1.0]
  - [s0..s1.1, s1..s2.2]
  - [s2.1, s0.2]
steps:
  - backplane: link corrupt s0.1 --type ethernet --count 3
  - name: the link sends spoilt packets again, so Linux loses nothing
    node: a
    run: ping -c 3 -i 0.05 b
    expect: " 3 received"
  - expect: {s0.1.traffic.errors: "> 0", s0.1.traffic.retries: "> 0", s1.2.traffic.errors: 0}

  - pause: b
  - {name: ping, node: a, run: ping -c 1 -W 600 b, background: true}
  - backplane: status
    until: "^stuck: s1 waits for b, on s1.0: b is paused$"
  - resume: b
  - finish: ping

  - cut: s0.1
  - name: the routes still lead into the cut
    node: a
    run: ping -c 1 -W 0.3 b
    status: failure
  - until: {s0.1.traffic.drops: "> 0"}
  - {node: a, run: rio scan}
  - name: the new routes go round it
    node: a
    run: ping -c 1 -W 1 b
    until: " 1 received"
  - expect: {s2.2.traffic.packets: "> 0"}
