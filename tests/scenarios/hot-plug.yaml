# SPDX-License-Identifier: GPL-2.0-or-later
# On each fabric a card is unplugged in order, and plugged in again, in the
# middle of a TCP stream whose blocks are all checked. It must carry on.
nodes:
  a:
    guest: linux
    devices:
      ht0: ht-link
      ml0: {type: mlink, link0: ht0}
      as0: {type: asi-endpoint, label: 'a "b\, c'}
    hotplug: [ht0, ml0, as0, pmon0]
  b:
    guest: linux
    devices: {ht0: ht-link, ml0: {type: mlink, link0: ht0}, rio0: tsi721}
    rapidio: host
  c:
    guest: linux
    devices: {as0: asi-endpoint, rio0: tsi721}
    hotplug: [as0, rio0]
links:
  - [a.ht0, b.ht0]
  - [a.as0, c.as0]
  - [b.rio0, c.rio0]
steps:
  - name: b and c serve one block over and over
    node: [b, c]
    run: |
      head -c 262139 /dev/urandom >/tmp/block
      nc -ll -p 9 -e sh -c 'md5sum </tmp/block; while cat /tmp/block; do :; done' >/dev/null 2>&1 &
      until ss -Hltn sport = 9 | grep -q .; do sleep 0.02; done
  - name: a client marks /tmp/flowing with each sound block
    node: [a, c]
    run: |
      cat >/tmp/take <<'END'
      take() { dd bs=$1 count=1 iflag=fullblock 2>/dev/null; }
      sum=$(take 36)
      while [ "$(take 262139 | md5sum)" = "$sum" ]; do
          [ ! -e /tmp/stop ] || exec rm /tmp/stop
          : >/tmp/flowing
      done
      exit 1
      END

  - {name: mlink, node: a, run: nc b 9 -e sh /tmp/take, background: true}
  - &flows
    name: the stream flows
    node: a
    run: &await-block rm -f /tmp/flowing; until [ -e /tmp/flowing ]; do sleep 0.02; done
    timeout: 2min
  - backplane: device unplug a.ht0
    status: 1
    expect: "a.ht0: 'ht0' is in use by 'ml0'"
  - backplane: device unplug a.pmon0
  - backplane: device unplug a.ml0
  - expect: {a.devices.ml0.unplugged: true, a.devices.ht0.unplugged: false, b.ht0: up}
  - backplane: device unplug a.ht0
  - until: {b.ht0: down}
  - {node: a, run: ls /sys/class/net /sys/bus/pci/devices, reject: [mlink0, "0000:0[124]:00"]}
  - {backplane: status, expect: "ht0: unplugged"}
  - {backplane: graph, expect: "ml0 unplugged"}
  - {backplane: device lose-irq a.ml0, status: 1, expect: a.ml0 is unplugged}
  - {backplane: node save a, status: 1, expect: a.ht0 is unplugged}
  - {backplane: device plug a.ml0, status: 1, expect: plug in a.ht0 first}
  - backplane: device plug a.ht0
  - backplane: device plug a.ml0
  - backplane: device plug a.pmon0
  - *flows
  - &stop {node: a, run: ": >/tmp/stop"}
  - finish: mlink
  - name: cards that were plugged in again are saved like any others
    backplane: node save a
  - backplane: node restore a
  - {node: a, run: ping -c 1 -W 60 b}

  - {name: asi, node: a, run: nc c 9 -e sh /tmp/take, background: true}
  - *flows
  - backplane: device unplug a.as0
  - until: {c.as0: down}
  - backplane: device plug a.as0
  - *flows
  - *stop
  - finish: asi

  - {name: rapidio, node: c, run: nc b 9 -e sh /tmp/take, background: true}
  - &flows-to-c {node: c, run: *await-block, timeout: 2min}
  - backplane: device unplug c.rio0
  - until: {b.rio0: down}
  - backplane: device plug c.rio0
  - *flows-to-c
  - {node: c, run: ": >/tmp/stop"}
  - finish: rapidio

  - name: an empty slot stays so across a reboot, and still takes its card
    backplane: device unplug c.rio0
  - backplane: device unplug c.rio0
  - backplane: device unplug c.as0
  - reset: c
  - expect: {c.devices.rio0.unplugged: true, c.devices.rio0.pci: "02:00.0"}
  - backplane: device plug c.rio0
  - backplane: device plug c.rio0
  - backplane: device plug c.as0
  - {node: c, run: ping -c 1 -W 60 a && ping -c 1 -W 60 b}

  - backplane: device unplug b.ml0
    status: 1
    expect: not listed under its node's 'hotplug'
  - expect: {a.guest_errors: 0, b.guest_errors: 0, c.guest_errors: 0}
