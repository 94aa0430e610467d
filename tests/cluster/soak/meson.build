# SPDX-License-Identifier: GPL-2.0-or-later
soak = executable('soak', 'cluster.c', 'leaks.c', 'ledgers.c', 'main.c',
                  'rounds.c',
                  dependencies: [cluster_fixture, dependency('json-glib-1.0')])

foreach fabric : ['mlink', 'metro', 'rapidio', 'asi']
  test('soak-' + fabric, soak,
       args: ['--fabrics', fabric, '--rounds', '7', '--longest-hold', '0'],
       suite: 'cluster', timeout: 900)
endforeach
