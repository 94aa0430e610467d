# SPDX-License-Identifier: GPL-2.0-or-later
# Seven rounds have each action once.
test('soak',
     executable('soak', 'cluster.c', 'leaks.c', 'ledgers.c', 'main.c', 'rounds.c',
                dependencies: [cluster_fixture, dependency('json-glib-1.0')]),
     args: ['--rounds', '7', '--longest-hold', '0'],
     suite: 'cluster', timeout: 900)
