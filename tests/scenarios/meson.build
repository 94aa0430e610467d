# SPDX-License-Identifier: GPL-2.0-or-later
# A scenario is a test as it stands, with a case for each step.
scenarios = files(
  '../../examples/scenario-asi.yaml',
  '../../examples/scenario-metro.yaml',
  '../../examples/scenario-mlink.yaml',
  '../../examples/scenario-rapidio.yaml',
  'device-faults.yaml',
  'device-faults-firmware.yaml',
  'hot-plug.yaml',
  'links.yaml',
  'metro-parts.yaml',
  'saved-asi.yaml',
  'saved-linux-asi.yaml',
  'saved-linux-metro.yaml',
  'saved-linux-rapidio.yaml',
  'saved-metro.yaml',
  'saved-rapidio.yaml',
  'waits-asi.yaml',
  'waits-metro.yaml',
  'waits-mlink.yaml',
)

foreach scenario : scenarios
  test(import('fs').stem(scenario), backplane,
       args: ['run', '--tap', '-', scenario],
       env: {'G_DEBUG': 'fatal-criticals'},
       suite: 'cluster', protocol: 'tap', timeout: 900)
endforeach
