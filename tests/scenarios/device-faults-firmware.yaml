# SPDX-License-Identifier: GPL-2.0-or-later
# Faults of the cards themselves, as the firmware sees them.
nodes:
  a: &node
    guest: firmware
    devices:
      ht0: ht-link
      ml0: {type: mlink, link0: ht0}
      rio0: rapidio-endpoint
      as0: asi-endpoint
  b: *node
switches: {r: rapidio-switch, s: asi-switch}
links:
  - [a.ht0, b.ht0]
  - [a.rio0, r.0]
  - [b.rio0, r.1]
  - [a.as0, s.0]
  - [b.as0, s.1]
steps:
  - backplane: device lose-irq b.ml0
  - backplane: device lose-irq b.rio0
  - backplane: device lose-irq b.as0
  - {node: a, run: rio send b 64}
  - {node: a, run: mlink test b 8}
  - {node: a, run: asi ping b}
  - {node: b, run: rio received 1}
  - expect:
      b.devices.ml0.counters.lost_interrupts: 1
      b.devices.rio0.counters.lost_interrupts: 1
      b.devices.as0.counters.lost_interrupts: 1

  - backplane: device fail-dma a.rio0 --type read
  - {node: a, run: rio send b 64, status: 1, expect: "rio0: a ring has stopped"}
  - backplane: device fail-dma a.as0 --type read
  - {node: a, run: asi send b 64, status: 1, expect: "as0: a ring has stopped"}

  - backplane: device remove b.ml0
  - backplane: device remove b.ht0
  - backplane: device remove b.rio0
  - {node: b, run: mlink, status: 1, expect: "ml0: the device was removed"}
  - {node: b, run: link, status: 1, expect: "ht0: the device was removed"}
  - backplane: device insert b.ml0
  - backplane: device insert b.ht0
  - backplane: device insert b.rio0
  - {node: b, run: rio, status: 1, expect: "rio0: the device was removed"}

  - reset: [a, b]
  - {node: a, run: mlink test b 8, retry: true}
  - {node: a, run: rio send b 64, retry: true}
  - {node: a, run: asi ping b, retry: true}
