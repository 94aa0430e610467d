# SPDX-License-Identifier: GPL-2.0-or-later
backplane_ss.add(files('access.c', 'aperture.c', 'assembly.c', 'descriptor.c',
                       'endpoint.c', 'frame.c', 'message.c', 'meter.c',
                       'receive.c',
                       'registers.c', 'ring.c', 'schedule.c', 'segment.c',
                       'send.c', 'space.c', 'vmstate.c', 'window.c'))
