# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Says whose work an installation carries, in which version, under which licence.

# Each of these prints a line: source, version, licence file and use.

# unpacked_work DOC-FOLDER USE: a changelog starts "SOURCE (VERSION) ...".
unpacked_work() {
    local changelog=$1/changelog.Debian.gz source version
    [ -f "$changelog" ] || changelog=$1/changelog.gz
    [ -f "$changelog" ] || changelog=$1/changelog
    read -r source version _ < <(gzip -cdf "$changelog" | sed -n 1p) ||
        die "$1 has no changelog to tell its version by"
    printf '%s\t%s\t%s\t%s\n' "$source" "${version//[()]/}" "$1/copyright" "$2"
}

# host_work PACKAGE USE
host_work() {
    dpkg-query -W -f "\${source:Package}\t\${source:Version}\t/usr/share/doc/$1/copyright\t$2\n" \
        "$1:$(dpkg --print-architecture)"
}

debian_works() {
    local debian=$build/linux/debian package
    if [ "$build/qemu-source" -ef "$deps/qemu" ]; then
        unpacked_work "$deps/qemu/debian" "the emulator"
    fi
    if [[ $(readlink "$root/$roms/bios-256k.bin") = "$unpacked"/* ]]; then
        unpacked_work "$unpacked/usr/share/doc/seabios" "the PC's BIOS"
        unpacked_work "$unpacked/usr/share/doc/qemu-system-data" "the PC's option ROMs"
    fi
    if [ -d "$deps/linux-source" ]; then
        unpacked_work "$deps/linux-source/usr/share/doc/linux-source-6.12" \
            "the firmware's libfdt, the RapidIO drivers"
    fi
    has_guest_built || return 0
    unpacked_work "$debian/kernel-doc" "the guest's kernel, its modules and its headers"
    host_work libc6-dev "linked into the guest's init"
    host_work libfdt-dev "linked into the guest's init"
    while read -r package; do
        unpacked_work "$debian/packages/usr/share/doc/$package" "the guest's $package"
    done <"$debian/userland.packages"
}

# write_copyright FOLDER: the file, and licences/ beside it.
write_copyright() {
    local works source version licence use
    works=$(set -e; debian_works)
    mkdir "$1/licences"
    cp "$build/qemu-source/LICENSE" "$1/licences/qemu-upstream"
    cat "$root/scripts/install/copyright" >"$1/copyright"
    while IFS=$'\t' read -r source version licence use; do
        [ -n "$source" ] || continue
        cp "$licence" "$1/licences/${source}_${version#*:}"
        printf '  %s (%s): %s\n' "$source" "$version" "$use"
    done <<<"$works" | sort >>"$1/copyright"
    if [ ! "$build/qemu-source" -ef "$deps/qemu" ]; then
        printf '\nThe emulator was built from the QEMU %s tree in %s.\n' \
            "$(cat "$build/qemu-source/VERSION")" "$(readlink "$build/qemu-source")" \
            >>"$1/copyright"
    fi
}
