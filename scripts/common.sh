# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Paths and helpers that every build script shares.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$root/build
deps=$build/deps
export PYTHONDONTWRITEBYTECODE=1

say() {
    printf '==> %s\n' "$*"
}

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

is_debian() {
    grep -qsx 'ID=debian' /etc/os-release
}

debian_release() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

has_linux_guest() {
    is_debian && [[ $(debian_release) =~ ^(bookworm|trixie)$ ]] &&
        [ "$(dpkg --print-architecture)" = amd64 ]
}

# Writes a folder as a part of an initramfs.
pack_folder() {
    (cd "$1" && find . -mindepth 1 -print0 |
        cpio --null --create --format=newc --owner=0:0 --quiet)
}

# Two builds in one checkout take turns.
lock_build() {
    mkdir -p "$build"
    exec 9>"$build/lock"
    flock --nonblock 9 || { say "Waiting for another build"; flock 9; }
}

# step NAME INPUTS TITLE COMMAND...
# Runs COMMAND, with its output in a log, unless it has already finished with
# the same INPUTS. An interrupted step leaves no stamp, so it runs again.
step() {
    local stamp=$build/stamps/$1 log=$build/logs/$1.log inputs=$2 title=$3 status
    shift 3
    if [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$inputs" ]; then
        return
    fi
    say "$title"
    mkdir -p "$build/stamps" "$build/logs"
    rm -f "$stamp"
    # Not in a condition: there, the shell would ignore errors within COMMAND.
    set +e
    (set -e; "$@") >"$log" 2>&1
    status=$?
    set -e
    if [ "$status" != 0 ]; then
        tail -n 20 "$log" >&2
        die "this step failed; all of its output is in $log"
    fi
    printf '%s\n' "$inputs" >"$stamp"
}

# compile TITLE FOLDER TARGET...: says nothing when there is nothing to do.
compile() {
    local title=$1 folder=$2 terminal=0
    shift 2
    [ ! -t 1 ] || terminal=1
    ninja -C "$folder" "$@" |
        awk -v title="$title" -v terminal="$terminal" \
            -f "$root/scripts/progress.awk"
}

digest() {
    cat "$@" | sha256sum | cut -d' ' -f1
}

# The Meson that QEMU's configure chose also builds the rest.
meson() {
    "$build/qemu/obj/pyvenv/bin/python3" -m mesonbuild.mesonmain "$@"
}

# Debian's own Python sees Debian's modules, whatever comes first on PATH.
host_python() {
    if is_debian; then
        echo /usr/bin/python3
    else
        command -v python3
    fi
}

# Where set-up unpacks Debian 13's packages.
# shellcheck disable=SC2034
unpacked=$deps/root
