# SPDX-License-Identifier: GPL-2.0-or-later
# A ring of switches, each in a process of its own. Any node may be the manager.
nodes:
  n0..n4: {guest: firmware, devices: {as0: asi-endpoint}}
switches:
  s0..s3: {type: asi-switch, ports: 5, process: p0..p3}
links:
  - {ends: [n0..n3.as0, s0..s3.0], delay: 1ms}
  - [n4.as0, s3.3]
  - [s0..s2.1, s1..s3.2]
  - [s3.1, s0.2]
