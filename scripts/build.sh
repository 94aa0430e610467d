#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds QEMU with our models and qtests, the firmware, and the host's programs.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

configure() {
    local folder=$1
    shift
    [ -f "$folder/build.ninja" ] && return
    rm -rf "$folder"
    meson setup "$folder" "$root" "$@" >"$build/logs/meson.log" ||
        { cat "$build/logs/meson.log"; die "Meson could not configure $folder"; }
}

lock_build
compile "Building QEMU (about six minutes the first time)" "$build/qemu/obj" \
    qemu-system-x86_64 qemu-system-riscv64 backplane-qtests

configure "$build/firmware" --cross-file "$root/scripts/riscv64.ini"
compile "Building the firmware" "$build/firmware"

configure "$build/host"
compile "Building the launcher and tests" "$build/host"
ln -sfn host/tools/backplane "$build/backplane"
ln -sfn host/tools/backplane.1 "$build/backplane.1"

if has_linux_guest; then
    step linux-image "$(find "$root"/{guest/{drivers,linux},include,lib,scripts/linux} \
        "$build"/host/guest/linux "$build"/stamps/linux-{kernel,userland} \
        -type f -printf '%p %T@\n' | sort | digest -)" "Building the Linux guest" \
        "$root/scripts/linux/image.sh" "$build/linux/stock"
else
    say "No Linux guest: it needs Debian 12 or 13 on amd64. Firmware nodes work."
fi
