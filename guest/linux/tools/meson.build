# SPDX-License-Identifier: GPL-2.0-or-later
# Every program built here goes to the guest's /usr/bin.
tool_sources = files('cli.c', 'common.c')
executable('asi', tool_sources, 'asi.c', 'asi-device.c', 'asi-fabric.c',
           'asi-memory.c', 'asi-messages.c', 'asi-status.c', asi_manager_sources,
           include_directories: [contracts, include_directories('../../drivers')],
           c_args: guest_tool['c_args'])
executable('mlink', tool_sources, 'mlink.c', 'mlink-card.c', 'mlink-commands.c',
           kwargs: guest_tool)
executable('rio', tool_sources, 'rio.c', 'rio-channels.c', 'rio-devices.c',
           'rio-events.c', 'rio-memory.c', 'rio-registers.c', 'rio-scan.c',
           kwargs: guest_tool)

# Every start of a cluster waits for these, so they are no scripts.
executable('module-sections', 'module-sections.c', kwargs: guest_tool)
executable('wait-carrier', 'wait-carrier.c', kwargs: guest_tool)
