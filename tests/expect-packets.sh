#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# expect-packets.sh FILE 'COUNT FILTER'...: fails unless tshark finds so many
# packets for each display filter. A COUNT of N+ means at least N. A filter has
# no comma. All are counted in one run, since tshark is slow to start.
set -eu -o pipefail
file=$1
shift
# Whatever the packets, the dissector names each field and does not fail.
set -- "$@" '0 rapidio.other || asi.other || _ws.malformed.dissector_bug'

statistics=io,stat,0
for expected; do
    statistics+=",FRAMES()${expected#* }"
done
table=$(env -C / "$(dirname "$(realpath "$0")")/tshark.sh" -r - -q -z "$statistics" <"$file")
read -ra counts < <(sed -n '/<>/{s/^|[^|]*//;s/|/ /g;p}' <<<"$table")
[ ${#counts[@]} = $# ]

status=0
for count in "${counts[@]}"; do
    wanted=${1%% *}
    if [[ $wanted == *+ ]] && ((count >= ${wanted%+})); then
        count=$wanted
    fi
    if [ "$count" != "$wanted" ]; then
        echo "$file: $count packets, not $wanted, match: ${1#* }" >&2
        status=1
    fi
    shift
done
exit $status
