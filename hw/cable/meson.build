# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files('aim.c', 'cable.c', 'capture.c', 'line.c', 'linger.c', 'port.c',
                       'protocol.c', 'transport.c', 'wait.c'))
