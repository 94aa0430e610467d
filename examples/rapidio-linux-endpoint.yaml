# Linux's RapidIO subsystem over both adapters: our rapidio-endpoint, with our
# driver, enumerates a switch, a Tsi721 and a second endpoint.
#
#   a (endpoint) --+
#   b (tsi721) ---- s0
#   c (endpoint) --+
#
#   build/backplane run examples/rapidio-linux-endpoint.yaml
name: rapidio-linux-endpoint
nodes:
  a:
    guest: linux
    rapidio: host
    devices: {rio0: rapidio-endpoint}
    run:
      - rio list
      - ping -c 3 -i 0.2 b
      - ping -c 3 -i 0.2 c
  b:
    guest: linux
    devices: {rio0: tsi721}
  c:
    guest: linux
    devices: {rio0: rapidio-endpoint}
switches:
  s0: {type: rapidio-switch, ports: 4}
links:
  - [a.rio0, s0.0]
  - [b.rio0, s0.1]
  - [c.rio0, s0.2]
