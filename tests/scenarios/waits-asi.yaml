# SPDX-License-Identifier: GPL-2.0-or-later
# Back-pressure in Advanced Switching, followed to where it starts.
nodes:
  a: &node {guest: firmware, devices: {as0: {type: asi-endpoint, lanes: 2}}}
  b: *node
switches:
  s0..s1: {type: asi-switch, ports: 3}
links:
  - [a.as0, s0.0]
  - [s0.1, s1.1]
  - [s1.0, b.as0]
steps:
  - expect: {a.as0.bits_per_second: 4000000000, s0.1.speed: 8 channels on 4x}
  - {node: a, run: asi congestion 64K none}
  - backplane: link fault s1.0 --rate 10Mb/s --direction out
  - {node: a, run: asi flood start b}
  - backplane: status
    until:
      - "^slow: a waits for s0, on a.as0: no credit; the queues end at b$"
      - "^slow: s1 waits for b, on s1.0: s1.0 has rate 10Mb/s$"
    reject: stuck

  - name: the link's own rate, as top measures it
    backplane: top --json --count 1 --interval 1s
    until: '"from":"s1.0"[^}]*"flow":"slow"[^}]*"bits":([89]\d{6}|10\d{6})\.'

  - pause: b
  - backplane: status
    expect: "^stuck: s1 waits for b, on s1.0: b is paused$"
  - name: the switch gives up, and drops
    until: {s1.0.traffic.drops: "> 0", s1.0: stuck}
  - {node: a, run: asi flood stop, status: any}
  - resume: b
  - until: {s1.0: clear, a.as0: clear}

  - backplane: link fault s0.1 --bit-error-rate 1e-5 --direction out
  - {node: a, run: asi send b 64K --count 4}
  - until: {s0.1.traffic.errors: "> 0", s0.1.traffic.retries: "> 0"}
  - expect: {s1.1.traffic.errors: 0}
