# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Fetches the guest's kernel and programs into build/linux/debian.
#
# The kernel is that of the host's own release, so that the host's compiler is
# the one that built it. The programs are always Debian 13's.

# shellcheck source=scripts/linux/rapidio.sh
. "$root/scripts/linux/rapidio.sh"

debian=$build/linux/debian

# Debian 12 has its 6.12 among the security updates.
use_bookworm_security() {
    local mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        awk '$1 ~ /^(bookworm|oldstable)-security$/ && !found++ { print $2 }')
    [ -n "$mirror" ] || mirror=$(debian_mirror | sed 's,/*$,-security,')
    apt_state=$deps/apt-security
    mkdir -p "$apt_state"/{none,lists/partial,cache/archives/partial}
    printf 'deb [signed-by=%s] %s bookworm-security main\n' "$keyring" "$mirror" \
        >"$apt_state/sources.list"
    private_apt update --error-on=any
}

# A bzImage's header says where its compressed vmlinux is.
extract_vmlinux() {
    local sectors offset length
    sectors=$(od -An -tu1 -j 497 -N 1 "$1")
    read -r offset length < <(od -An -tu4 -j 584 -N 8 "$1")
    dd if="$1" iflag=skip_bytes,count_bytes status=none bs=1M \
        skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) | zstd -dc
}

fetch_kernel() {
    local meta=linux-image-amd64 tree=$deps/scratch-kernel release version part
    if [ "$(debian_release)" = bookworm ]; then
        meta=linux-image-6.12-amd64
        use_bookworm_security
    else
        update_private_apt
    fi
    in_scratch private_apt download "$meta"
    release=$(dpkg-deb --field "$deps"/scratch/*.deb Depends |
        sed -E 's/^linux-image-([^ ]*).*/\1/')
    version=${release%-amd64}
    unpack_packages "$tree" "linux-image-$release" "linux-headers-$release" \
        "linux-headers-$version-common" "linux-kbuild-$version"

    rm -rf "$debian"/{headers,kernel-doc,modules}
    mkdir -p "$debian/headers"
    extract_vmlinux "$tree/boot/vmlinuz-$release" >"$debian/vmlinux"
    mv "$(find "$tree" -type d -path "*/lib/modules/$release")" "$debian/modules"
    mv "$tree/usr/share/doc/linux-headers-$version-common" "$debian/kernel-doc"
    # As one tree, the headers need no absolute path.
    rm "$tree/usr/src/linux-headers-$release/"{Makefile,vmlinux} \
        "$tree"/usr/src/linux-headers-*/{scripts,tools}
    for part in "src/linux-headers-$version-common" "src/linux-headers-$release" \
        "lib/linux-kbuild-$version"; do
        cp -al "$tree/usr/$part/." "$debian/headers"
    done
    rm -rf "$tree"
}

fetch_programs() {
    local packages
    update_private_apt
    mapfile -t packages < <(private_apt install --print-uris -qq \
        --no-install-recommends -o Dir::State::status=/dev/null \
        busybox ethtool iperf3 iproute2 iputils-ping linux-perf pciutils \
        util-linux zstd |
        awk '{ sub(/_.*/, "", $2); print $2 }')
    unpack_packages "$debian/packages" "${packages[@]}"
}

set_up_linux() {
    has_linux_guest || return 0
    "$root/scripts/host-packages.sh" linux
    step linux-kernel 2 "Downloading Debian's Linux 6.12" fetch_kernel
    step linux-rapidio 1 "Unpacking Linux's RapidIO drivers" unpack_rapidio
    step linux-programs 2 "Downloading the Linux guest's programs" fetch_programs
    step linux-userland \
        "$(digest "$root"/{scripts/linux/userland.sh,include/backplane/pci-ids.h})" \
        "Packing the Linux guest's programs" "$root/scripts/linux/userland.sh"
}
