# SPDX-License-Identifier: GPL-2.0-or-later
backplane_lib_sources = files(
  'admission.c',
  'asi-names.c',
  'asi-route.c',
  'capture.c',
  'crc.c',
  'ht-burst.c',
  'ht-width.c',
  'rapidio-8b10b.c',
  'rapidio-line.c',
  'rapidio-logical.c',
  'rapidio-packet.c',
  'rapidio-symbol.c',
  'split-asi.c',
  'split-mlink.c',
  'split-rapidio.c',
  'split-types.c',
)
