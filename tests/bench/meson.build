# SPDX-License-Identifier: GPL-2.0-or-later
if host_machine.system() == 'none'
  executable('power-off.elf', 'power-off.S',
             link_args: ['-nostdlib', '-static', '-no-pie',
                         '-Wl,-N,-Ttext=0x80000000,--build-id=none',
                         '-Wl,--no-warn-rwx-segments'])
elif has_linux_guest
  executable('bench', 'cpu.c', 'firmware.c', 'linux.c', 'main.c', 'pace.c',
             'sockets.c', 'start.c',
             c_args: ['-D_GNU_SOURCE', '-Wno-missing-field-initializers'],
             dependencies: [cluster_fixture, dependency('json-glib-1.0')])
  custom_target('empty.cpio', output: 'empty.cpio', capture: true,
                input: executable('init', 'empty-init.c', link_args: '-static'),
                command: ['sh', '-c',
                          'echo init | cpio -D "$0" -o -H newc --quiet',
                          '@OUTDIR@'],
                build_by_default: true)
endif
