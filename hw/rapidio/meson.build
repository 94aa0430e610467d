# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files(
  'answers.c', 'backpressure.c', 'channels.c', 'device.c', 'errors.c',
  'events.c', 'input.c', 'output.c', 'port.c', 'port-registers.c', 'queue.c',
  'recovery.c', 'registers.c', 'switch.c', 'switch-flows.c',
  'switch-multicast.c', 'switch-routes.c', 'switch-tables.c', 'training.c',
  'vmstate.c'))
subdir('endpoint')
