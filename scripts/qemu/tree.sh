# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Joins our models to a QEMU source tree without writing to it: build/qemu/src
# mirrors the tree with symbolic links, and only the mirror gets the glue.

check_qemu_version() {
    if [ ! -f "$1/VERSION" ] || [ ! -f "$1/configure" ]; then
        die "$1 is not a QEMU source tree"
    fi
    case $(cat "$1/VERSION") in
    10.0.[0-9] | 10.0.[1-4][0-9]) ;;
    *) die "$1 is QEMU $(cat "$1/VERSION"); Backplane builds on 10.0.x" ;;
    esac
}

mirror_tree() {
    local entry
    for entry in "$1"/*; do
        [ "${entry##*/}" = build ] || cp -R --symbolic-link "$entry" .
    done
}

# sed -i replaces a link with an edited copy, and leaves its target alone.
add_glue() {
    ln -s "$root/hw" hw/backplane
    ln -s "$root/include/backplane" include/backplane
    ln -s "$root/lib" hw/backplane-lib
    ln -s "$root/qtest" tests/qtest/backplane
    sed -i "\$a subdir('backplane-lib')" hw/meson.build
    sed -i "\$a subdir('backplane')" hw/meson.build tests/qtest/meson.build
    sed -i "\$a source backplane/Kconfig" hw/Kconfig
    sed -i "/^trace_events_subdirs = \[/a\\  'hw/backplane'," meson.build
    cp "$root/scripts/qemu/x86_64.mak" configs/devices/x86_64-softmmu/backplane.mak
    cp "$root/scripts/qemu/riscv64.mak" configs/devices/riscv64-softmmu/backplane.mak
}

# configure refuses a path with a space for the sake of QEMU's makefiles, which
# we do not run, and splits three paths into words. Relative ones have no space.
# shellcheck disable=SC2016
allow_spaces() {
    sed -i -e '/main directory cannot contain spaces nor colons/s/error_exit/:/' \
        -e 's|^source_path=.*|source_path=../src|' \
        -e 's|^  ln -s "$1" "$2"|  ln -sr "$1" "$2"|' \
        -e 's|^python="$python -B"|python="pyvenv/bin/python3 -B"|' \
        -e 's|^meson=.*pyvenv.*|meson="$python -m mesonbuild.mesonmain"|' configure
}

# link_roms SOURCE: puts the PC's ROMs where QEMU looks from its build folder.
# Debian ships them apart from the source.
link_roms() {
    local rom file data=qemu-bundle/usr/local/share/qemu
    mkdir -p "$data"
    for rom in seabios/bios-256k.bin qemu/{pvh,linuxboot_dma,kvmvapic}.bin; do
        file=$1/pc-bios/${rom#*/}
        [ -e "$file" ] || file=$unpacked/usr/share/$rom
        ln -sf "$file" "$data/"
    done
}

prepare_qemu() {
    local modules=$unpacked/usr/lib/python3/dist-packages site

    rm -rf "$build/qemu" "$build/host" "$build/firmware"
    mkdir -p "$build/qemu/src" "$build/qemu/obj"
    cd "$build/qemu/src" || return
    mirror_tree "$1"
    add_glue
    allow_spaces

    cd "$build/qemu/obj" || return
    PYTHONPATH=$modules ../src/configure --python="$(host_python)" \
        --target-list=x86_64-softmmu,riscv64-softmmu \
        --without-default-features --without-default-devices \
        --with-devices-x86_64=backplane --with-devices-riscv64=backplane \
        --disable-download --disable-install-blobs --disable-werror \
        --disable-qom-cast-debug \
        --enable-fdt=system --enable-tcg --enable-kvm --enable-attr --enable-virtfs
    link_roms "$1"
    # Ninja runs Meson again later, without our PYTHONPATH.
    for site in pyvenv/lib/python3*/site-packages; do
        printf '%s\n' "$modules" >"$site/backplane-meson.pth"
    done
}
