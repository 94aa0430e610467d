# SPDX-License-Identifier: GPL-2.0-or-later
# Four nodes add to two counters at once, and each checks the totals. One is in
# n0's window: the others add by RapidIO's atomics, and n0 by its CPU's. The
# other is in the coherent memory that they share. See docs/firmware-rapidio.md.
name: rapidio-shared-memory
nodes:
  n0:
    guest: firmware
    devices: {rio0: rapidio-endpoint}
    run: |
      rio share
      barrier
      rio add n0 500 --among 1500
      rio add n0 500 --by shared
      barrier
      rio counter n0 --expect 2000
      rio load n0 0 --expect 2000
  n1..n3:
    guest: firmware
    devices: {rio0: rapidio-endpoint}
    run: |
      rio share
      barrier
      rio add n0 500
      rio add n0 500 --by shared
      barrier
      rio counter n0 --expect 2000
      rio load n0 0 --expect 2000
switches:
  s0: {type: rapidio-switch, ports: 4}
links:
  - [n0..n3.rio0, s0.0..3]
