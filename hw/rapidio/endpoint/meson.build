# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files(
  'arbitration.c', 'cache.c', 'congestion.c', 'contexts.c', 'cpu.c',
  'descriptor.c', 'endpoint.c', 'home.c', 'mailboxes.c', 'path.c', 'receive.c',
  'registers.c', 'requests.c', 'ring.c', 'ring-registers.c', 'send.c',
  'shared.c', 'shared-registers.c', 'streams.c', 'tags.c', 'traffic.c',
  'vmstate.c', 'windows.c'))
