# SPDX-License-Identifier: GPL-2.0-or-later
# A ring with a card for each neighbour. Two of its four sides have two links.
# The delay keeps operations in flight, and the short time-out makes them retry.
nodes:
  n0:
    guest: firmware
    devices:
      ht0..ht2: ht-link
      to-n1: &double {type: mlink, link0: ht0, link1: ht1, timeout-ms: 400}
      to-n3: &single {type: mlink, link0: ht2, timeout-ms: 400}
  n1:
    guest: firmware
    devices: {ht0..ht2: ht-link, to-n0: *double, to-n2: *single}
  n2:
    guest: firmware
    devices: {ht0..ht2: ht-link, to-n3: *double, to-n1: *single}
  n3:
    guest: firmware
    devices: {ht0..ht2: ht-link, to-n2: *double, to-n0: *single}
links:
  - {ends: [n0.ht0..ht1, n1.ht0..ht1], delay: 5ms}
  - {ends: [n2.ht0..ht1, n3.ht0..ht1], delay: 5ms}
  - {ends: [n1.ht2, n2.ht2], delay: 5ms}
  - [n3.ht2, n0.ht2]
