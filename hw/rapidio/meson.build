# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files(
  'device.c', 'errors.c', 'input.c', 'output.c', 'port.c', 'port-registers.c',
  'queue.c', 'recovery.c', 'registers.c', 'switch.c', 'training.c', 'vmstate.c'))
subdir('endpoint')
