# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files('aim.c', 'cable.c', 'capture.c', 'dial.c', 'handshake.c',
                       'key.c', 'line.c', 'linger.c', 'port.c', 'protocol.c',
                       'silence.c', 'transport.c', 'wait.c'))
