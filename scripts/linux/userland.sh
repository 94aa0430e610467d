#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Packs the part of the initramfs that comes from Debian's packages.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

packages=$build/linux/debian/packages
stage=$build/linux/debian/stage
libraries=usr/lib/x86_64-linux-gnu

# The guest's own loader runs its programs on the host.
run_from_packages() {
    (cd "$packages" && "$libraries/ld-linux-x86-64.so.2" --inhibit-cache \
        --library-path "$libraries" "$@")
}

# take FILE PLACE: and notes it, for the sake of its licence.
take() {
    install -D "$packages/$1" "$2"
    echo "$1" >>"$stage/taken"
}

# add_program TREE FILE: with the libraries that the initramfs still lacks.
add_program() {
    local needed library
    take "$2" "$1/$2"
    needed=$(run_from_packages --list "$2" | awk '$2 == "=>" && $1 !~ /^\// { print $3 }')
    for library in $needed; do
        [[ $library = "$libraries"/* ]] || die "$2 needs $library, which no package has"
        [ -e "$stage/root/$library" ] || take "$library" "$1/$library"
    done
}

pci_id() {
    sed -n "s/^#define BP_PCI_$1  *0x//p" "$root/include/backplane/pci-ids.h"
}

# name_device ID-MACRO TEXT: for lspci.
name_device() {
    sed -i "/^$(pci_id VENDOR) /a\\\\t$(pci_id "$1")  Backplane $2" usr/share/misc/pci.ids
}

rm -rf "$stage"
mkdir -p "$stage"/root/{dev,etc,proc,root,run,sys,tmp,var,usr/{bin,lib64,share/misc}}
cd "$stage/root"
chmod 1777 tmp
ln -s usr/{bin,lib,lib64,sbin} .
ln -s bin usr/sbin
ln -s ../run var/run
take "$libraries/ld-linux-x86-64.so.2" usr/lib64/ld-linux-x86-64.so.2

for program in bin/{busybox,flock,ip,iperf3,lspci,ping,setpci,ss,taskset,zstd} sbin/{ethtool,tc}; do
    add_program . "usr/$program"
done
# The C library opens this one itself, to end a thread.
take "$libraries/libgcc_s.so.1" "$libraries/libgcc_s.so.1"
take usr/share/misc/pci.ids usr/share/misc/pci.ids
chmod a-x usr/share/misc/pci.ids
name_device HT_LINK "HyperTransport link controller"
name_device MLINK "METRO LINK network interface"
name_device ASI "Advanced Switching endpoint"
name_device PMON "PMON performance counters"
for applet in $(run_from_packages usr/bin/busybox --list); do
    [ -e "usr/bin/$applet" ] || ln -s busybox "usr/bin/$applet"
done

# perf is larger than all the rest, so it stays packed until it is first used.
add_program "$stage/perf" usr/bin/perf
mkdir "$stage/perf/usr/libexec"
mv "$stage/perf/usr/bin/perf" "$stage/perf/usr/libexec/"
tar -C "$stage/perf" --owner=0 --group=0 -c "$libraries" usr/libexec |
    zstd -3 >usr/share/perf.tar.zst

pack_folder . >"$stage/userland.cpio"
awk 'NR == FNR { owner[$2] = $1; next } { print owner[$1] } !owner[$1] { exit 1 }' \
    "$packages/contents" "$stage/taken" | sort -u >"$stage/userland.packages" ||
    die "the guest has a file that no package lists"
mv "$stage"/userland.{cpio,packages} "$stage/.."
rm -rf "$stage"
