#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds QEMU, the unit tests and the fuzzers with the sanitizers. It links to
# the plain build's objects, so that comes first.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/sanitizers.sh
. "$root/scripts/sanitizers.sh"

configure() {
    rm -rf "$sanitized"
    meson setup "$sanitized" "$root" --native-file "$root/scripts/sanitizers.ini"
}

lock_build
"$root/scripts/host-packages.sh" sanitizers
[ -f "$sanitized/build.ninja" ] || rm -f "$build/stamps/sanitized-configure"
step sanitized-configure \
    "$(digest "$build/stamps/qemu-configure" "$root/scripts/sanitizers.ini")" \
    "Configuring the sanitized build" configure
compile "Building with the sanitizers (about two minutes the first time)" \
    "$sanitized" tests/sanitized/qemu-system-x86_64 meson-test-prereq
