# SPDX-License-Identifier: GPL-2.0-or-later
# A METRO network whose nodes are on two hosts. See docs/hosts.md.
#
# As it stands, both hosts are this machine, so two terminals will do:
#
#   backplane keygen
#   backplane run --host left examples/two-hosts.yaml
#   backplane run --host right examples/two-hosts.yaml
#
# For two machines, write their addresses here, and copy the key to both.
name: two-hosts
hosts:
  left: 127.0.0.1
  right: 127.0.0.2
nodes:
  n0:
    host: left
    guest: firmware
    run: all-to-all # it drives the others
  n1:
    host: left
    guest: firmware
  n2..n3:
    host: right
    guest: firmware
switches:
  net: {type: metro, host: left}
