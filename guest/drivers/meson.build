# SPDX-License-Identifier: GPL-2.0-or-later
# The fabric manager and its commands, with the part of lib/ that they use.
asi_manager_sources = files(
  '../../lib/asi-names.c',
  '../../lib/asi-route.c',
  'asi-call.c',
  'asi-client.c',
  'asi-commands.c',
  'asi-election.c',
  'asi-inspect.c',
  'asi-install.c',
  'asi-job.c',
  'asi-log.c',
  'asi-manager.c',
  'asi-order.c',
  'asi-relief.c',
  'asi-round.c',
  'asi-routes.c',
  'asi-session.c',
  'asi-show.c',
  'asi-survey.c',
  'asi-tree.c',
)

# RapidIO's enumeration, discovery and error management.
rapidio_host_sources = files(
  'srio-access.c',
  'srio-enumerate.c',
  'srio-host.c',
  'srio-install.c',
  'srio-learn.c',
  'srio-ports.c',
  'srio-routes.c',
  'srio-tables.c',
)
