# SPDX-License-Identifier: GPL-2.0-or-later
subdir('unit')
subdir('cluster')
subdir('scenarios')
subdir('bench')

lint = find_program('../scripts/lint.sh')
foreach check : ['format', 'cppcheck', 'shellcheck', 'warnings']
  test(check, lint, args: check, suite: 'lint', timeout: 600)
endforeach
if has_linux_guest
  # It is long, so it goes first and leaves no core idle at the end.
  test('install', find_program('install/install-test.sh'), suite: 'cluster',
       protocol: 'tap', timeout: 900, priority: 1)
  test('sparse', find_program('../scripts/linux/sparse.sh'), suite: 'lint',
       timeout: 600)
endif
