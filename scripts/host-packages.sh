#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# host-packages.sh GROUP: installs the Debian packages that are missing.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

# These names are the same in Debian 12 and 13.
case ${1:-} in
build)
    wanted=(
        debian-archive-keyring gcc gcc-riscv64-linux-gnu libc6-dev libfdt-dev
        libglib2.0-dev libjson-glib-dev libyaml-dev ninja-build patch pkgconf
        python3 python3-setuptools python3-venv xz-utils zlib1g-dev
    )
    ;;
check)
    wanted=(
        clang-format cppcheck dpkg-dev gdb-multiarch graphviz groff-base jq libxml2-utils
        iproute2 pciutils perl python3-jsonschema shellcheck sparse yq
    )
    ;;
sanitizers)
    wanted=(clang jq libclang-rt-dev lld llvm)
    ;;
linux)
    wanted=(cpio kmod libelf-dev make zstd)
    ;;
debug-kernel)
    wanted=(bc bison flex)
    ;;
dissector)
    wanted=(libwireshark-dev tshark)
    ;;
package)
    wanted=(dpkg-dev)
    ;;
fresh-root)
    wanted=(debootstrap lintian)
    ;;
plots)
    wanted=(gnuplot-nox)
    ;;
*)
    die "usage: $0 build|check|sanitizers|linux|debug-kernel|dissector|package|fresh-root|plots"
    ;;
esac

# Elsewhere the user installs the equivalents: see docs/building.md.
is_debian || exit 0

missing=()
for package in "${wanted[@]}"; do
    if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -qx installed; then
        missing+=("$package")
    fi
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if [ "$(id -u)" = 0 ]; then
    say "Installing host packages: ${missing[*]}"
else
    command -v sudo >/dev/null ||
        die "sudo is missing; as root, run: apt-get install ${missing[*]}"
    say "Installing host packages through sudo: ${missing[*]}"
    as_root=(sudo "${as_root[@]}")
fi
# A broken third-party source must not stop us; the install reports what matters.
"${as_root[@]}" apt-get -qq update || true
"${as_root[@]}" apt-get -qq install -y --no-install-recommends "${missing[@]}"
