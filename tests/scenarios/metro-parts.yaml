# SPDX-License-Identifier: GPL-2.0-or-later
# `link` on a METRO network's routers and wires. By net-out 0, n0 reaches n4
# through s1r0, and then s2r2 or s2r3.
nodes:
  n0..n4: {guest: firmware}
switches:
  net: metro
steps:
  - {node: n0, run: mlink set --net-out 0 --trials 1 --offload all}
  - cut: net.s2r2
  - backplane: link disable net.s2r2
  - name: a dead router that is masked costs no attempt
    node: n0
    run: mlink test n4 1K --rounds 10
  - expect: {net.routers.s2r2.connections: 0, net.routers.s2r3.connections: ">= 30"}

  - backplane: link disable net.s1r0o3
  - &write {node: n0, run: mlink write n4 4K, status: 1}
  - {node: n0, run: mlink attempts, expect: blocked}
  - until: {net.routers.s1r0.blocked: 1}
  - backplane: link enable net.s1r0o3
  - {node: n0, run: mlink noop n4}
  - mend: net.s2r2
  - backplane: link enable net.s2r2

  - {node: n0, run: mlink set --trials 4}
  - cut: net.s1r0
  - *write
  - &no-reply {node: n0, run: mlink attempts, expect: no reply}
  - mend: net.s1r0
  - cut: [net.s2r2o0, net.s2r3o0]
  - *write
  - *no-reply
  - {node: n0, run: mlink noop n1}
  - mend: [net.s2r2o0, net.s2r3o0]
  - {node: n0, run: mlink test n4}
  - expect: {net.faults: "{}"}
