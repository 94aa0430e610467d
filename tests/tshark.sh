#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# tshark.sh [OPTION]...: tshark with this checkout's dissector, and with none of
# the user's settings. For root it runs as nobody, who must be able to read FILE.
set -eu
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
chmod 755 "$home"
"$(dirname "$(realpath "$0")")/../scripts/dissector.sh" install "$home" >/dev/null

# Wireshark loads no personal plugin for root.
as_user=(env -u XDG_CONFIG_HOME "HOME=$home")
if [ "$(id -u)" = 0 ]; then
    as_user+=(setpriv --reuid=65534 --regid=65534 --clear-groups)
fi
"${as_user[@]}" "$(command -pv tshark)" "$@"
