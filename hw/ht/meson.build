# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files('capability.c', 'end.c', 'ht-link.c', 'packets.c',
                       'properties.c', 'remote.c', 'training.c'))
