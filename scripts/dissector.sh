#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# dissector.sh build: fetches Wireshark's headers, and builds our plugin.
# dissector.sh install [HOME]: copies that to where Wireshark looks when it runs
# for us, or for the user of that home.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

plugin=$build/host/tools/wireshark/backplane.so

case ${1:-} in
build)
    "$root/scripts/host-packages.sh" dissector
    pkg-config --atleast-version=4.0 wireshark ||
        die "the dissector needs the headers of Wireshark 4.0 or later"
    if [ ! -f "$plugin" ]; then
        touch "$root/tools/meson.build"
        "$root/scripts/build.sh"
    fi
    ;;
install)
    [ -f "$plugin" ] || die "the dissector is not built: run make dissector"
    folder=$(pkg-config --variable=plugindir wireshark)
    # Wireshark does not load root's personal plugins.
    if [ $# -gt 1 ] || [ "$(id -u)" != 0 ]; then
        folder=${2:-$HOME}/.local/lib/wireshark/plugins/${folder##*/}
    fi
    install -D -m 644 "$plugin" "$folder/epan/backplane.so"
    say "Installed $folder/epan/backplane.so"
    ;;
*)
    die "usage: $0 build|install [HOME]"
    ;;
esac
