# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files('link.c', 'mlink.c', 'net-in.c', 'net-out.c',
                       'network.c', 'properties.c', 'registers.c', 'tap.c',
                       'vmstate.c'))
