# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034,SC2154
# Linux's RapidIO subsystem, which Debian's kernel has off, as external modules.

rapidio_source=$build/linux/debian/rapidio
rapidio_modules=(RAPIDIO RAPIDIO_{CHMAN,ENUM_BASIC,MPORT_CDEV,TSI721})

unpack_rapidio() {
    rm -rf "$rapidio_source"
    mkdir -p "$rapidio_source"
    tar -C "$rapidio_source" --no-same-owner --strip-components=2 --touch \
        -xf "$deps/linux-source/usr/src/linux-source-6.12.tar.xz" \
        linux-source-6.12/drivers/{rapidio,net/rionet.c,dma/dmaengine.h}
}

kernel_has() {
    grep -qx "CONFIG_$1=[ym]" "$kernel/.config"
}

# What Kconfig would define. The DMA option changes struct rio_mport, so any
# module that uses the subsystem needs these too.
rapidio_defines() {
    printf -- '-DCONFIG_%s ' "${rapidio_modules[@]/%/_MODULE}" \
        RAPIDIO_DISC_TIMEOUT=30 RIONET_{RX,TX}_SIZE=128
    ! kernel_has DMA_ENGINE || echo -DCONFIG_RAPIDIO_DMA_ENGINE
}

# The same for make, one a line.
rapidio_options() {
    printf 'CONFIG_%s=m\n' "${rapidio_modules[@]}"
    ! kernel_has DMA_ENGINE || echo CONFIG_RAPIDIO_DMA_ENGINE=y
}

build_rapidio() {
    local options
    mapfile -t options < <(rapidio_options)
    mirror "$root/guest/linux/rapidio" rapidio
    mirror "$rapidio_source" rapidio/drivers
    include_flags=$(rapidio_defines) build_modules rapidio "${options[@]}" ||
        die "Linux 6.12's RapidIO did not build for $kernel: turn on its own CONFIG_RAPIDIO"
}

# provide_rapidio WORKSHOP: where it was built. Other modules may call it.
provide_rapidio() {
    rapidio_workshop=$1
    cmp -s "$1/rapidio/Module.symvers" "$workshop/rapidio.symvers" ||
        cp "$1/rapidio/Module.symvers" "$workshop/rapidio.symvers"
    provided_symbols=$seen_as/rapidio.symvers
    provided_defines=$(rapidio_defines)
}

# build_beside_rapidio NAME [MAKE-ARGUMENT...]: as if the kernel had what is provided.
build_beside_rapidio() {
    local options=()
    [ -z "${rapidio_workshop:-}" ] || mapfile -t options < <(rapidio_options)
    include_flags="$include_flags ${provided_defines:-}" build_modules "$@" \
        "KBUILD_EXTRA_SYMBOLS=${provided_symbols:-}" "${options[@]}"
}

add_rapidio() {
    [ -n "${rapidio_workshop:-}" ] || return 0
    add_our_modules < <(workshop=$rapidio_workshop built_modules rapidio)
}
