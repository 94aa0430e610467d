# SPDX-License-Identifier: GPL-2.0-or-later
# Pausing a node, cutting its cable, and a fault in one direction.
nodes:
  a: &node
    guest: firmware
    devices: {ht0: ht-link, ml0: {type: mlink, link0: ht0}}
  b: *node
links:
  - [a.ht0, b.ht0]
steps:
  - pause: b
  - expect: {a: running, b: paused}
  - {node: b, run: info, status: 125, expect: node b is paused}
  - backplane: exec --timeout 100ms a -- mlink noop b
    status: 124
    expect: timed out
  - {backplane: node start b, status: 1, expect: use 'node resume'}
  - resume: b
  - &trained {node: [a, b], run: link wait}
  - &traffic {node: a, run: mlink test b}

  - cut: b.ht0
  - {backplane: logs, until: ['^\[a\] ht0: down', '^\[b\] ht0: down']}
  - {backplane: status, expect: "^a.ht0 +b.ht0 +cut "}
  - mend: a.ht0
  # The firmware's warm reset may have the link down again, but not its carrier.
  - expect: {a.ht0.carrier: true, b.ht0.carrier: true}
  - *trained
  - expect: {a.ht0: up, b.ht0: up}
  - *traffic

  - backplane: link fault b.ht0 --loss 1 --direction in
  - &a-sends {node: a, run: mlink wait b --timeout 10ms, status: any}
  - &b-sends {node: b, run: mlink wait a --timeout 10ms, status: any}
  - expect: {a.ht0.counters.lost_frames: "> 0", b.ht0.counters.lost_frames: 0}
  - {backplane: status, expect: '^a.ht0 .* loss 1\nb.ht0 (?!.*loss)'}
  - backplane: link fault a.ht0 --clear
  - *trained
  - *traffic

  - restart: [a, b]
  - backplane: link fault b.ht0 --loss 100% --direction out
  - *a-sends
  - *b-sends
  - expect: {a.ht0.counters.lost_frames: 0, b.ht0.counters.lost_frames: "> 0"}

  - cut: b.ht0
  - restart: [a, b]
  - name: a cut outlasts a restart
    expect: {a.ht0.carrier: false, b.ht0.carrier: false}
