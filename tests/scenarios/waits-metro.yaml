# SPDX-License-Identifier: GPL-2.0-or-later
# A card on a METRO network waits for the far node, and not for the network.
nodes:
  n0..n1: {guest: firmware}
  n2: {guest: firmware, number: 3}
switches:
  net: metro
steps:
  - until: {net.0.speed: 16 bits at 1000 MHz, net.7.speed: 16 bits at 1000 MHz}
  - {node: n0, run: mlink wait n2}
  - pause: n2
  - {name: noop, node: n0, run: mlink noop n2, background: true}
  - backplane: status
    until: "^stuck: n0 waits for n2, on n0.ht0 n0.ht1: n2 is paused$"
    reject: n1 waits
  - resume: n2
  - finish: noop

  - {node: n0, run: mlink set --trials 255}
  - cut: [net.s1r0, net.s1r1]
  - {name: no way, node: n0, run: mlink noop n1, background: true}
  - backplane: status --patience 200ms
    until: "^stuck: n0 waits for n1, on n0.ht0 n0.ht1: no reply$"
  - mend: [net.s1r0, net.s1r1]
  - finish: no way
  - {backplane: status, until: ^Nobody is waiting}
