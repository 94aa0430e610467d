# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files('errors.c', 'link.c', 'mlink.c', 'names.c', 'net-in.c',
                       'net-out.c', 'network.c', 'properties.c', 'registers.c',
                       'tap.c', 'vmstate.c'))
