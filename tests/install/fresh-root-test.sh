#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# fresh-root-test.sh PACKAGE: has apt install it in a new, minimal Debian of the
# host's release, in build/fresh-root, and uses it there. It needs root.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../scripts/common.sh"
# shellcheck source=scripts/private-apt.sh
. "$root/scripts/private-apt.sh"
# shellcheck source=tests/install/tap.sh
. "$root/tests/install/tap.sh"

package=$(realpath -e "$1")
fresh=$build/fresh-root

# Neither its mounts nor its processes outlive the command.
isolated() {
    unshare --mount --pid --fork --kill-child "$@"
}

inside() {
    # shellcheck disable=SC2016
    isolated sh -ec 'mount -t proc proc "$0/proc"; exec chroot "$0" "$@"' "$fresh" \
        env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
}

apt_get() {
    inside apt-get -qq -y -o Dpkg::Options::=--force-unsafe-io "$@"
}

as_user() {
    inside runuser -u newcomer -- /srv/user.sh /usr "$1"
}

bootstrap() {
    isolated debootstrap --variant=minbase "$(debian_release)" "$fresh" "$(debian_mirror)"
    # How to reach the mirror, and trust it, is the host's business.
    apt-config dump | sed -nE '/^Acquire::(Check-|https?::Proxy)/p' \
        >"$fresh/etc/apt/apt.conf.d/90host"
    apt_get update
    inside useradd --create-home newcomer
    install -m 755 "$root"/tests/install/{tap,user}.sh "$fresh/srv"
    install -m 644 "$package" "$fresh/srv/backplane.deb"
}

install_recommended() {
    local names
    read -ra names < <(dpkg-deb --field "$package" Recommends | tr -d ,)
    apt_get install --no-install-recommends "${names[@]}"
}

test_purge() {
    is_empty inside dpkg --verify backplane
    apt_get purge backplane
    is_empty inside find /usr /etc -name '*backplane*'
}

remove_root() {
    rm -rf --one-file-system "$fresh"
}

[ "$(id -u)" = 0 ] || exec sudo "$0" "$@"
umask 022
remove_root
# It is root's, and would be in the way of the user's `make distclean`.
trap remove_root EXIT

check /fresh-root/debootstrap bootstrap
check /fresh-root/install apt_get install --no-install-recommends /srv/backplane.deb
[ "$failures" = 0 ] || finish
check /fresh-root/firmware as_user firmware
check /fresh-root/linux as_user linux
check /fresh-root/every-example as_user every_example
check /fresh-root/driver-without-tools as_user driver_without_tools
check /fresh-root/recommended install_recommended
check /fresh-root/driver as_user driver
check /fresh-root/own-kernel as_user own_kernel
check /fresh-root/suggested apt_get install --no-install-recommends \
    gcc-riscv64-linux-gnu tshark qemu-system-data seabios
check /fresh-root/program as_user program
check /fresh-root/dissector as_user dissector
check /fresh-root/purge test_purge
check /fresh-root/lintian lintian --allow-root --fail-on error,warning "$package"
finish
