# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(zlib, files(
  'arbiter.c', 'component.c', 'config.c', 'events.c', 'forward.c', 'inbox.c',
  'input.c', 'management.c', 'names.c', 'output.c', 'packet.c', 'parked.c',
  'properties.c', 'queue.c', 'recent.c', 'switch.c', 'training.c', 'vmstate.c'))
subdir('endpoint')
