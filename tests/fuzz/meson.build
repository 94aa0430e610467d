# SPDX-License-Identifier: GPL-2.0-or-later
# Part of the sanitized build. What the harness does is no coverage.
harness_args = ['-Werror', '-fno-profile-instr-generate', '-fno-coverage-mapping']
fuzzer = declare_dependency(sources: files('cpu-limit.c'),
                            compile_args: harness_args,
                            include_directories: '.',
                            link_args: '-fsanitize=fuzzer')

fuzzers = {
  'codecs': executable('fuzz-codecs', 'codecs.c',
                       dependencies: [fuzzer, launcher]),
  'topology': executable('fuzz-topology', 'topology.c',
                         link_args: '-Wl,--wrap=access',
                         dependencies: [fuzzer, launcher]),
}
subdir('devices')

foreach target, program : fuzzers
  test('fuzz-' + target, find_program('../../scripts/fuzz.sh'),
       args: ['brief', target], depends: program, suite: 'fuzz', timeout: 600)
endforeach
