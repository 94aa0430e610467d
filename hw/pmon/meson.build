# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files('counter.c', 'pmon.c', 'registers.c', 'table.c',
                       'unit.c'))
