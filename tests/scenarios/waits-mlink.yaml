# SPDX-License-Identifier: GPL-2.0-or-later
# `status` on HyperTransport, and on cards with no link controller.
nodes:
  a: &node
    guest: firmware
    devices:
      ht0: {type: ht-link, width-out: 8, max-mhz: 800}
      ml0: {type: mlink, link0: ht0}
      bare: mlink
  b: *node
links:
  - [a.ht0, b.ht0]
  - [a.bare, b.bare]
steps:
  - until: {a.ht0.bits_per_second: 12800000000, a.bare.speed: "null"}
  - {node: a, run: mlink wait b}
  - {node: a, run: mlink wait b --card bare}
  - {backplane: status, until: ^Nobody is waiting}

  - pause: b
  - {name: noop, node: a, run: mlink noop b, background: true}
  - backplane: status
    until:
      - "^stuck: a waits for b, on a.ht0: b is paused$"
      - ^a.ht0 .* 1 +stuck$
  - expect: {a.ht0.traffic.queue: 1, b.ht0: clear, a.bare: clear}
  - resume: b
  - finish: noop
  - expect: {a.ht0: clear}

  - name: a write whose frames take a second each
    backplane: link fault a.bare --rate 512kb/s --direction out
  - {name: write, node: a, run: mlink write b 500K --card bare, background: true}
  - until: {a.bare.traffic.queue: 1}
  - backplane: status --patience 200ms
    expect: "^slow: a waits for b, on a.bare: a.bare has rate 512kb/s$"
  - backplane: link fault a.bare --clear
  - finish: write
  - expect: {a.bare.traffic.bytes: "> 512000", a.bare.traffic.drops: 0}

  - name: frames leave all the time, but none arrives
    backplane: link fault a.bare --loss 100% --direction out
  - {node: a, run: mlink set --trials 255 --card bare}
  - {name: retries, node: a, run: mlink noop b --card bare, background: true}
  - until: {a.bare.traffic.retries: "> 0"}
  - backplane: status --patience 500ms
    expect: "^stuck: a waits for b, on a.bare: "
  - backplane: link fault a.bare --clear
  - finish: retries
  - expect: {a.bare.traffic.errors: "> 0", b.bare.traffic.errors: 0}

  - backplane: link fault a.ht0 --loss 100% --direction out
  - {node: a, run: mlink set --trials 3}
  - {node: a, run: mlink noop b, status: 1}
  - name: three frames lost, and one operation given up
    expect: {a.ht0.traffic.drops: ">= 4", b.ht0.traffic.drops: 0}

  - stop: b
  - until: {a.ht0: down, b.ht0.traffic.flow: "null", a.ht0.traffic.errors: "null"}
