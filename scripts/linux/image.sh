#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# image.sh OUT [--kernel BUILD [--rapidio]] [--modules SOURCE]...
# Makes what a Linux node boots, in OUT: kernel, initramfs, modules.cpio (the
# part that can be reloaded) and symbols/. A second run builds what changed.
# --rapidio adds Linux's RapidIO to a kernel that was configured without it.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/linux/kbuild.sh
. "$root/scripts/linux/kbuild.sh"
# shellcheck source=scripts/linux/rapidio.sh
. "$root/scripts/linux/rapidio.sh"

debian=$build/linux/debian
stock=$build/linux/stock
stock_modules=(9p 9pnet_virtio intel_uncore pvpanic_mmio virtio_net)
needed_options=(BLK_DEV_INITRD DEVTMPFS INET MODULES MODULE_UNLOAD PCI_MSI
    SERIAL_8250_CONSOLE X86_64 X86_IOPL_IOPERM)
max_modules_mib=128

usage() {
    die "usage: $0 OUT [--kernel BUILD [--rapidio]] [--modules SOURCE]..."
}

existing_folder() {
    [ -d "$2" ] || die "$1: there is no folder $2"
    realpath -- "$2"
}

check_kernel() {
    local option
    if [ ! -f "$1/.config" ] || [ ! -f "$1/vmlinux" ]; then
        die "$1 is not a built kernel: it needs .config and vmlinux"
    fi
    for option in "${needed_options[@]}"; do
        grep -qx "CONFIG_$option=y" "$1/.config" ||
            die "$1/.config: a node needs CONFIG_$option=y"
    done
    for option in VIRTIO_PCI VIRTIO_CONSOLE; do
        grep -qx "CONFIG_$option=[ym]" "$1/.config" ||
            die "$1/.config: a node needs CONFIG_$option"
    done
    [ -f "$1/Module.symvers" ] || die "$1 has no Module.symvers: run 'make modules' there"
}

boot_file() {
    if [ "$kernel" = "$stock_kernel" ]; then
        echo "$debian/vmlinux"
    elif grep -qx CONFIG_PVH=y "$kernel/.config"; then
        echo "$kernel/vmlinux"
    elif [ -f "$kernel/arch/x86/boot/bzImage" ]; then
        echo "$kernel/arch/x86/boot/bzImage"
    else
        die "$kernel has neither CONFIG_PVH=y nor arch/x86/boot/bzImage"
    fi
}

# Sets $name to a module's name, as the kernel spells it.
name_module() {
    name=${1##*/}
    name=${name%%.*}
    name=${name//-/_}
}

modinfo() {
    PATH=$PATH:/usr/sbin command modinfo "$@"
}

# add_module FILE FOLDER: the first of a name is the one that counts.
declare -A added=()
add_module() {
    local name
    name_module "$1"
    [ -z "${added[$name]:-}" ] || return 0
    added[$name]=$1
    objcopy --strip-debug "$1" "$tree/$2/$name.ko"
    # gdb misplaces variables unless every section starts at 0, and Kbuild's do not.
    objcopy --change-section-vma '*=0' "$1" "$out/symbols/$name.ko"
}

# Ours stays out if one of the user's drives the same device.
add_our_modules() {
    local file taken
    taken=$(find "$tree/own" -name '*.ko' -print0 | while IFS= read -rd '' file; do
        modinfo -F alias "$file"
    done | grep -o '^pci:v[0-9A-F]*d[0-9A-F]*' || true)
    while IFS= read -r file; do
        if [ -z "$taken" ] || ! modinfo -F alias "$file" | grep -F "$taken" >/dev/null; then
            add_module "$file" backplane
        fi
    done
}

# add_stock_modules NAME...: unchanged, with all that they depend on.
add_stock_modules() {
    local name file
    for name in "${@//-/_}"; do
        [ -z "${added[$name]:-}" ] || continue
        file=$(grep -m 1 "/${name//_/[-_]}\.ko" "$debian/modules/modules.order") || continue
        added[$name]=$debian/modules/${file%.xz}.xz
        xz -dc "${added[$name]}" >"$tree/kernel/$name.ko"
        add_dependencies "$tree/kernel/$name.ko"
    done
}

add_dependencies() {
    local names
    mapfile -t names < <(modinfo -F depends "$@" | tr , '\n' | grep .)
    add_stock_modules "${names[@]}"
}

add_kernel_modules() {
    local object size
    while read -r object; do
        add_module "$kernel/${object%.*}.ko" kernel
    done <"$kernel/modules.order"
    size=$(du -sm "$tree" | cut -f 1)
    [ "$size" -le "$max_modules_mib" ] ||
        die "$kernel has $size MiB of modules, and a node takes $max_modules_mib: configure fewer"
}

build_own_modules() {
    local number file place symbols=${provided_symbols:-}
    local include_flags="$include_flags ${provided_defines:-}"
    for number in "${!sources[@]}"; do
        mirror_with_parents "${sources[number]}" "$number"
        build_modules "$place" "KBUILD_EXTRA_SYMBOLS=$symbols" ||
            die "the modules in ${sources[number]} did not build"
        [ -s "$workshop/$place/modules.order" ] ||
            die "${sources[number]} builds no module: its Kbuild or Makefile sets no obj-m"
        symbols+=" $seen_as/$place/Module.symvers"
        while IFS= read -r file; do
            add_module "$file" own
        done < <(built_modules "$place")
    done
}

pack_modules() {
    local lists=$kernel
    [ "$kernel" != "$stock_kernel" ] || lists=$debian/modules
    cp "$lists"/modules.builtin{,.modinfo} "$tree"
    : >"$tree/modules.order"
    ln -s usr/lib "$stage/modules/lib"
    PATH=$PATH:/usr/sbin depmod -b "$stage/modules" "$release"
    rm "$stage/modules/lib" "$tree/modules.builtin.modinfo"
    pack_folder "$stage/modules"
}

pack_our_programs() {
    cp -R "$root/guest/linux/root" "$stage/root"
    cp "$build/host/guest/linux/init/init" "$stage/root/"
    find "$build/host/guest/linux/tools" -maxdepth 1 -type f -executable \
        -exec cp -t "$stage/root/usr/bin" {} +
    pack_folder "$stage/root"
}

[ $# -ge 1 ] || usage
out=$(realpath -m -- "$1")
shift
kernel=$stock_kernel
sources=()
wants_rapidio=false
while [ $# -gt 0 ]; do
    if [ "$1" = --rapidio ]; then
        wants_rapidio=true
        shift
        continue
    fi
    [ $# -ge 2 ] || usage
    case $1 in
    --kernel)
        kernel=$(existing_folder kernel "$2")
        check_kernel "$kernel"
        ;;
    --modules)
        folder=$(existing_folder modules "$2")
        [ -f "$folder/Kbuild" ] || [ -f "$folder/Makefile" ] ||
            die "$folder has no Kbuild or Makefile; one line will do: obj-m += NAME.o"
        sources+=("$folder")
        ;;
    *) usage ;;
    esac
    shift 2
done
if [ ! -f "$debian/userland.cpio" ]; then
    has_linux_guest || die "Linux nodes need a Debian 12 or 13 host on amd64"
    die "the Linux guest is not built: run make"
fi
edition=()
if [ -f "$build/origin" ]; then
    # An installation is never written to, and its files' times tell nothing.
    [ ! "$out" -ef "$stock" ] || exit 0
    edition=("$(cat "$build/stamps/linux-image")")
fi
check_module_tools "$kernel"

mkdir -p "$out"
exec 9>"$out/lock"
flock 9
# Objects made from other sources may be newer than these, yet are stale.
recipe=$(printf '%s\n' "$kernel" "${sources[@]}" "${edition[@]}")
if [ ! -f "$out/recipe" ] || [ "$(cat "$out/recipe")" != "$recipe" ]; then
    rm -rf "$out/objects"
    printf '%s\n' "$recipe" >"$out/recipe"
fi

release=$(sed -n 's/^#define UTS_RELEASE "\(.*\)"/\1/p' "$kernel/include/generated/utsrelease.h")
stage=$out/stage
tree=$stage/modules/usr/lib/modules/$release
rm -rf "$stage" "$out/symbols"
mkdir -p "$tree"/{own,backplane,kernel} "$out/symbols"
open_workshop "$out/objects" "$kernel"

if [ "$kernel" = "$stock_kernel" ]; then
    [ ! "$out" -ef "$stock" ] || build_rapidio
    provide_rapidio "$stock/objects"
elif $wants_rapidio && ! kernel_has RAPIDIO; then
    build_rapidio
    provide_rapidio "$workshop"
fi
build_own_modules
add_rapidio
if [ "$out" -ef "$stock" ] || [ "$kernel" != "$stock_kernel" ]; then
    mirror_our_modules
    build_beside_rapidio ours || die "Backplane's modules did not build for $kernel"
    add_our_modules < <(built_modules ours)
else
    add_our_modules < <(workshop=$stock/objects built_modules ours)
fi
if [ "$kernel" = "$stock_kernel" ]; then
    [ ${#added[@]} = 0 ] || add_dependencies "${added[@]}"
    add_stock_modules "${stock_modules[@]}"
else
    add_kernel_modules
    ln -s "$kernel/vmlinux" "$out/symbols/vmlinux"
fi

pack_modules >"$stage/modules.cpio"
pack_our_programs | cat "$debian/userland.cpio" - "$stage/modules.cpio" >"$stage/initramfs"
file=$(boot_file)
ln -s "$file" "$stage/kernel"
# A node that starts meanwhile sees whole files.
mv "$stage"/{modules.cpio,initramfs,kernel} "$out"
rm -rf "$stage"
