#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs sparse on our modules and the tutorial's. Any warning is a failure.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/linux/kbuild.sh
. "$root/scripts/linux/kbuild.sh"
# shellcheck source=scripts/linux/rapidio.sh
. "$root/scripts/linux/rapidio.sh"

has_linux_guest || die "sparse needs the Linux guest's headers"
open_workshop "$build/linux/sparse" "$stock_kernel"
[ -f "$build/linux/stock/initramfs" ] || die "sparse needs the Linux guest: run make"
provide_rapidio "$build/linux/stock/objects"
mirror_our_modules
mirror "$root/examples/driver" example
mapfile -t options < <(rapidio_options)
for name in ours example; do
    kbuild "M=$seen_as/$name" "KCFLAGS=$include_flags $provided_defines" \
        "KBUILD_EXTRA_SYMBOLS=$provided_symbols" "${options[@]}" \
        C=2 CF=-Wsparse-error modules
done
