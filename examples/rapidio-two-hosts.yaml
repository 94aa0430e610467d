# SPDX-License-Identifier: GPL-2.0-or-later
# Two hosts start to enumerate one RapidIO fabric at once. In the contest for
# its devices' locks the higher id wins; the loser waits, and then learns the
# fabric from what the winner has written. See docs/firmware-rapidio.md.
#
#    h0 --- s0 ------- s1 --- h1
#          / |         | \
#        n0  |         |  n1
#           s3 ------- s2
#          /             \
#        n3               n2
name: rapidio-two-hosts
nodes:
  h0:
    guest: firmware
    rapidio: {host: 0}
    devices: {rio0: rapidio-endpoint}
    run:
      - rio status
      - rio list
      - all-to-all # by the ids that it has learned
  h1:
    guest: firmware
    rapidio: {host: 1}
    devices: {rio0: rapidio-endpoint}
    run:
      - rio status
      - rio routes
  n0..n3:
    guest: firmware
    devices: {rio0: rapidio-endpoint}
switches:
  s0..s3: {type: rapidio-switch, ports: 4}
links:
  - [h0..h1.rio0, s0..s1.3]
  - [n0..n3.rio0, s0..s3.0]
  - [s0..s2.1, s1..s3.2]
  - [s3.1, s0.2]
