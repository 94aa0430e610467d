# SPDX-License-Identifier: GPL-2.0-or-later
# QEMU under the sanitizers, without a second build of all of it: hw/, lib/ and
# the parts of QEMU that hold pointers into our devices are compiled again, and
# linked with the plain build's other objects.
qemu_src = build_root / 'qemu/src'
qemu_obj = build_root / 'qemu/obj'

qemu_args = ['-D_GNU_SOURCE', '-fno-strict-aliasing', '-fwrapv',
             '-Wno-sign-compare', '-Wno-missing-field-initializers',
             '-Wno-initializer-overrides', '-Wno-format-nonliteral',
             '-Wno-null-pointer-subtraction',
             '-isystem', qemu_src / 'linux-headers',
             '-isystem', qemu_obj / 'linux-headers']
foreach folder : [qemu_obj, qemu_src, qemu_src / 'include',
                  qemu_src / 'host/include' / host_machine.cpu_family(),
                  qemu_src / 'host/include/generic']
  qemu_args += '-iquote' + folder
endforeach

watched = [
  'hw/core/irq.c',
  'hw/core/qdev-properties.c',
  'hw/core/qdev.c',
  'hw/pci/msi.c',
  'hw/pci/msix.c',
  'hw/pci/pci.c',
  'migration/qemu-file.c',
  'migration/vmstate-types.c',
  'migration/vmstate.c',
  'qom/object.c',
  'system/memory.c',
  'util/async.c',
  'util/bitmap.c',
  'util/bitops.c',
  'util/buffer.c',
  'util/coroutine-ucontext.c', # tells the sanitizer of its stacks
  'util/iov.c',
  'util/notify.c',
  'util/qemu-timer.c',
]
watched_sources = []
replaced = []
foreach file : watched
  watched_sources += qemu_src / file
  replaced += file.replace('/', '_') + '.o'
endforeach

plain_objects = []
foreach line : run_command('ninja', '-C', qemu_obj, '-t', 'query',
                           'qemu-system-x86_64', check: true).stdout().split()
  name = line.split('/')[-1]
  if name == 'system_main.c.o'
    qemu_main = qemu_obj / line
  elif (name.endswith('.o') and name not in replaced and
        not name.startswith('hw_backplane'))
    plain_objects += qemu_obj / line
  endif
endforeach

qemu_core = static_library(
  'qemu-core', watched_sources, dependencies: glib,
  c_args: [qemu_args, '-w', '-fno-sanitize=undefined,fuzzer-no-link',
           '-fno-profile-instr-generate', '-fno-coverage-mapping',
           '-iquote' + qemu_src / 'target/i386', '-DCOMPILING_PER_TARGET',
           '-DCONFIG_TARGET="x86_64-softmmu-config-target.h"',
           '-DCONFIG_DEVICES="x86_64-softmmu-config-devices.h"'])
models = static_library('models', backplane_ss.all_sources(),
                        c_args: qemu_args, dependencies: glib)

qemu_utilities = qemu_obj / 'libqemuutil.a'
sanitized_qemu = declare_dependency(
  compile_args: qemu_args,
  link_whole: [qemu_core, models],
  link_args: [qemu_utilities, '-Wl,--wrap=port_deliver'],
  dependencies: [glib, zlib, dependency('threads'),
                 cc.find_library('fdt'), cc.find_library('m'),
                 cc.find_library('util')])

# QEMU looks for its ROMs beside its program.
link_roms = ['ln', '-sfn', qemu_obj / 'qemu-bundle', '@OUTPUT@']
roms = custom_target(output: 'qemu-bundle', command: link_roms)

executable('qemu-system-x86_64', 'exact-frames.c', 'qemu-leaks.c',
           link_args: '-Wl,--wrap=qemu_irq_intercept_in',
           objects: [qemu_main, plain_objects],
           dependencies: sanitized_qemu, link_depends: [qemu_utilities, roms])
