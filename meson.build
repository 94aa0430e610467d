# SPDX-License-Identifier: GPL-2.0-or-later
#
# Configured for the host (launcher and tests), with a cross file for the
# firmware, and with the sanitizers. But for that last build's copy of hw/, hw/
# and qtest/ are built inside QEMU's own Meson project.
project('backplane', 'c',
        version: '0.1.0',
        license: 'GPL-2.0-or-later',
        meson_version: '>=1.5.0',
        default_options: ['c_std=gnu11', 'buildtype=debugoptimized',
                          'warning_level=2', 'werror=true'])

add_project_arguments('-Wno-unused-parameter', '-Wmissing-prototypes',
                      '-Wshadow', '-Wvla', '-Wformat=2', language: 'c')

contracts = include_directories('include')
build_root = meson.project_source_root() / 'build'

subdir('lib')
subdir('guest/drivers')
if host_machine.system() == 'none'
  subdir('guest')
  subdir('examples/program')
  subdir('tests/bench')
elif get_option('b_sanitize') != 'none'
  glib = dependency('glib-2.0')
  zlib = dependency('zlib')
  ss = import('sourceset')
  system_ss = ss.source_set()
  subdir('hw')
  subdir('tools')
  subdir('tests/unit')
  subdir('tests/sanitized')
  subdir('tests/fuzz')
else
  glib = dependency('glib-2.0', version: '>=2.74')
  subdir('tools')
  subdir('guest/linux')
  subdir('tests')
endif
