# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files('blocks.c', 'card.c', 'faults.c', 'registers.c',
                       'removal.c', 'ring.c', 'trigger.c'))
