# SPDX-License-Identifier: GPL-2.0-or-later
# Faults of the cards themselves, as Linux and our drivers see them.
nodes:
  a: &node
    guest: linux
    devices:
      ht0: ht-link
      ml0: {type: mlink, link0: ht0}
      as0: asi-endpoint
  b: *node
switches:
  s0: asi-switch
links:
  - [a.ht0, b.ht0]
  - [a.as0, s0.0]
  - [b.as0, s0.1]
steps:
  - node: a
    run: ip address add 10.7.0.1/24 dev mlink0; ip address add 10.8.0.1/24 dev asi0
  - node: b
    run: &address-b ip address add 10.7.0.2/24 dev mlink0; ip address add 10.8.0.2/24 dev asi0
  - &mlink {node: a, run: ping -c 1 -W 2 10.7.0.2, retry: true}
  - &asi {node: a, run: ping -c 1 -W 2 10.8.0.2, retry: true}

  - backplane: device fail-dma b.ml0 --type write
  - backplane: device fail-dma b.as0 --type read
  - *mlink
  - *asi
  - node: b
    run: dmesg | tail
    until: [processor error 5 in unit 2, restarting a ring]
  - name: lspci shows the aborts
    node: b
    run: lspci -vv | grep -c '[[:space:]]Status:.*<TAbort+'
    expect: ^2$

  - backplane: device lose-irq b.ml0 --count all
  - backplane: device lose-irq b.as0 --count all
  - *mlink
  - *asi
  - backplane: device clear b.ml0
  - backplane: device clear b.as0

  - backplane: device remove b.ml0
  - backplane: device remove b.as0
  - until: {s0.1: down, a.ht0: up}
  - {node: a, run: ping -c 1 -W 0.2 10.7.0.2, status: failure}
  - name: nothing answers in configuration space
    node: b
    run: cat /sys/class/net/*0/device/config | tr -d '\377' | wc -c
    expect: ^0$
  - node: b
    run: for card in /sys/class/net/*0/device; do echo 1 >$card/remove; done
  - backplane: device insert b.ml0
  - backplane: device insert b.as0
  - {node: b, run: echo 1 >/sys/bus/pci/rescan}
  - {node: b, run: *address-b}
  - *mlink
  - *asi
  - expect:
      b.devices.ml0.counters.failed_dmas: 1
      b.devices.as0.counters.failed_dmas: 1
      b.devices.ml0.counters.lost_interrupts: "> 0"
      b.devices.as0.counters.lost_interrupts: "> 0"
      b.devices.ml0.counters.removals: 1
      b.devices.as0.counters.removals: 1
      b.guest_errors: 0
