# SPDX-License-Identifier: GPL-2.0-or-later
# Two MLINK cards joined by two HyperTransport links. Traffic survives the loss
# of either link, and of bits. See docs/scenarios.md.
nodes:
  a: &node
    guest: firmware
    devices:
      ht0..ht1: ht-link
      ml0: {type: mlink, link0: ht0, link1: ht1}
  b: *node
links:
  - [a.ht0..ht1, b.ht0..ht1]
steps:
  - name: both links train to full speed
    until: {a.ht0.speed: 16 bits at 1000 MHz, a.ht1.speed: 16 bits at 1000 MHz}
  - {node: a, run: mlink wait b}
  - {node: a, run: all-to-all start}

  - cut: a.ht0
  - until: {a.ht0: cut, b.ht0: down, a.ht1: up}
  - name: the other link carries on
    node: b
    run: mlink test a
    expect: verified
  - mend: a.ht0
  - name: the mended link trains again
    until: {a.ht0.speed: 16 bits at 1000 MHz}

  - backplane: link fault a.ht1 --bit-error-rate 1e-5 --direction out
  - name: bit errors are caught, and the card tries again
    until: {a.ht1.traffic.errors: "> 0", a.ht1.traffic.retries: "> 0"}
  - backplane: link fault a.ht1 --clear
  - name: every message arrived once
    node: a
    run: all-to-all stop
    expect: " 0 lost, 0 duplicated, 0 corrupted"

  - restart: b
  - {node: a, run: mlink wait b}
  - name: a restarted node is reached again
    node: a
    run: mlink test b
    expect: verified
