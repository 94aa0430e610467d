#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# confine.sh HIDDEN READ-ONLY HOME COMMAND...
# Runs COMMAND as an ordinary user with a bare environment, to whom the folder
# HIDDEN is empty. Neither the mounts nor any process outlives it.
set -euo pipefail

if [ "$1" != --inside ]; then
    if [ "$(id -u)" = 0 ]; then
        chown -R 65534:65534 "$3"
        enter=() become='setpriv --reuid=65534 --regid=65534 --clear-groups'
    else
        enter=(--map-root-user) become='unshare --map-user=1000 --map-group=1000'
    fi
    exec unshare "${enter[@]}" --mount --pid --fork --kill-child --mount-proc \
        "$0" --inside "$become" "$@"
fi

read -ra as_user <<<"$2"
hidden=$3 read_only=$4 home=$5
shift 5
cd "$home"
mount --bind -o ro "$read_only" "$read_only"
mount -t tmpfs -o ro hidden "$hidden"
"${as_user[@]}" env -i PATH=/usr/bin:/bin "HOME=$home" "TMPDIR=$home/tmp" \
    "XDG_RUNTIME_DIR=$home/run" "$@"
