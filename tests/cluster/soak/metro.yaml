# SPDX-License-Identifier: GPL-2.0-or-later
# Five nodes are the fewest for two stages. The short time-outs make cards retry.
nodes:
  n0..n4:
    guest: firmware
    devices:
      ht0..ht1: ht-link
      ml0: {type: mlink, link0: ht0, link1: ht1, timeout-ms: 400}
switches:
  net: {type: metro, timeout-ms: 200}
