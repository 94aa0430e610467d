# SPDX-License-Identifier: GPL-2.0-or-later
# A METRO router dies under load. No message is lost, and the firmware finds the
# router, which is then masked. See docs/scenarios.md.
nodes:
  n0..n7: {guest: firmware}
switches:
  net: metro
steps:
  - {node: n0, run: all-to-all start --rate 100}
  - name: traffic goes through router s2r1
    until: {net.routers.s2r1.connections: "> 10"}

  - cut: net.s2r1
  - name: attempts that choose it get no reply
    node: n0
    run: all-to-all show
    until: no reply
  - name: every message arrived once
    node: n0
    run: all-to-all stop
    expect: " 0 lost, 0 duplicated, 0 corrupted"

  - name: the probes name that router, and nothing else
    node: n0
    run: metro locate 1K
    status: 1
    expect: ^router s2r1 is dead
    reject: ^(wire|router (?!s2r1))

  - backplane: link disable net.s2r1
  - name: no attempt meets it any more
    node: n0
    run: all-to-all --rounds 2
    expect: " 0 lost, 0 duplicated, 0 corrupted"
    reject: no reply
    retry: true # a host that stalls for a second makes attempts time out too
