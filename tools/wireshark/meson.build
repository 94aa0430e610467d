# SPDX-License-Identifier: GPL-2.0-or-later
# A plugin suits only the Wireshark whose headers it was built with.
shared_module(
  'backplane', 'asi.c', 'fields.c', 'ht.c', 'mlink.c', 'plugin.c', 'rapidio.c',
  'reassembly.c',
  name_prefix: '',
  c_args: '-DVERSION="@0@"'.format(meson.project_version()),
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,--no-undefined'],
  gnu_symbol_visibility: 'hidden',
  dependencies: [launcher, wireshark])
