# Two Linux nodes on a RapidIO switch, for docs/debug-a-link.md.
name: debug-a-link
nodes:
  a:
    guest: linux
    devices: {rio0: tsi721}
    run: ping -c 1 b
  b:
    guest: linux
    devices: {rio0: tsi721}
switches:
  s0: {type: rapidio-switch, ports: 4}
links:
  - [a.rio0, s0.0]
  - [s0.1, b.rio0]
