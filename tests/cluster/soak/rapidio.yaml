# SPDX-License-Identifier: GPL-2.0-or-later
# A ring of switches, each in a process of its own, and two hosts.
nodes:
  n0:
    guest: firmware
    devices: &card {rio0: rapidio-endpoint}
    rapidio: {host: 0, patience: 2s}
  n1: {guest: firmware, devices: *card, rapidio: {host: 1, patience: 2s}}
  n2..n4: {guest: firmware, devices: *card}
switches:
  s0..s3: {type: rapidio-switch, ports: 4, process: p0..p3}
links:
  - [n0..n3.rio0, s0..s3.0]
  - [n4.rio0, s3.3]
  - [s0..s2.1, s1..s3.2]
  - [s3.1, s0.2]
