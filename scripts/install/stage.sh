# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Lays out an installation in an empty folder, $stage, which stands for PREFIX.
#
# lib/backplane holds what running needs, each file where it is in a checkout,
# so the launcher and the scripts know only one layout.

# shellcheck source=scripts/install/copyright.sh
. "$root/scripts/install/copyright.sh"

plugin=$build/host/tools/wireshark/backplane.so
host_programs=(build/host/tools/backplane build/qemu/obj/qemu-system-{x86_64,riscv64})
roms=build/qemu/obj/qemu-bundle/usr/local/share/qemu

has_guest_built() {
    [ -d "$build/linux/debian" ]
}

# Waits for a build that is under way, and writes nothing in the checkout.
hold_build() {
    local file needed=("${host_programs[@]}" build/backplane.1)
    if [ -f "$build/lock" ]; then
        exec 9<"$build/lock"
        flock --shared 9
    fi
    ! has_guest_built || needed+=(build/stamps/linux-image build/linux/debian/userland.packages)
    for file in "${needed[@]}"; do
        [ -f "$root/$file" ] ||
            die "$root/$file is not built: run make as $(stat -c %U "$root") first"
    done
}

product_version() {
    "$build/backplane" --version | cut -d' ' -f2
}

# carry FILE...: from the checkout, which is the current folder.
carry() {
    cp -RL --parents -t "$stage/lib/backplane" "$@"
}

strip_programs() {
    strip --strip-unneeded --remove-section=.comment "$@"
}

stage_programs() {
    carry "${host_programs[@]}" "$roms"/*.bin build/firmware/guest/firmware/backplane.elf
    strip_programs "${host_programs[@]/#/"$stage"/lib/backplane/}"
    # The sources are for gdb, and for a kernel of the user's own.
    carry guest include lib
    # This marks an installation, and tells gdb what the symbols call those sources.
    printf '%s' "$root" >"$stage/lib/backplane/build/origin"
    ln -s ../lib/backplane/build/host/tools/backplane "$stage/bin/"
}

stage_linux() {
    local stock=build/linux/stock debian=build/linux/debian files
    carry "$stock"/{initramfs,modules.cpio,symbols} "$debian/vmlinux"
    ln -s ../debian/vmlinux "$stage/lib/backplane/$stock/kernel"

    # The rest is what image.sh takes to add the user's modules.
    carry scripts/common.sh scripts/linux/{image.sh,kbuild.sh,rapidio.sh,debug.config} \
        build/stamps/linux-image "$debian"/{rapidio,userland.cpio} \
        "$debian"/modules/{kernel,modules.*} \
        "$debian"/headers/{.config,.kernelvariables,Makefile,Module.symvers} \
        "$debian"/headers/{arch/x86,scripts,tools/objtool}
    mapfile -t files < <(
        # Thousands of empty files tell only when an option last changed.
        find "$debian/headers/include" -mindepth 1 -maxdepth 1 ! -name config
        find "$debian/headers/include/config" -type f ! -empty
        find build/host/guest/linux -type f -executable
        find "$stock"/objects/{ours,rapidio} -type f \
            \( -name '*.ko' -o -name modules.order -o -name Module.symvers \)
    )
    carry "${files[@]}"
    strip_programs "$stage"/lib/backplane/build/host/guest/linux/*/*
}

stage_examples() {
    local examples=$stage/share/backplane/examples
    cp -R examples "$examples"
    # These need the rest of the checkout.
    rm -r "$examples"/{qtest,driver/.clang-format,program/meson.build}
    cp build/firmware/examples/program/primes.elf "$examples/program/"
    sed -i -e 's|\.\./build/firmware/examples/||' -e 's|build/backplane |backplane |' \
        "$examples"/*.yaml
}

stage_documents() {
    cp -R README.md COPYING docs "$stage/share/doc/backplane/"
    ln -s ../../backplane/examples "$stage/share/doc/backplane/"
    cp docs/topology.schema.json "$stage/share/backplane/"
    install -D build/backplane.1 -m 644 "$stage/share/man/man1/backplane.1"
    install -D tools/backplane.bash -m 644 "$stage/share/bash-completion/completions/backplane"
    write_copyright "$stage/share/doc/backplane"
}

# plugin_folder PREFIX: under PREFIX. Wireshark looks in its own folder, and in
# ~/.local/lib/wireshark/plugins.
plugin_folder() {
    local folder
    folder=$(pkg-config --variable=plugindir wireshark)
    if [ "$1" = "$(pkg-config --variable=prefix wireshark)" ]; then
        echo "${folder#"$1"/}/epan"
    else
        echo "lib/wireshark/plugins/${folder##*/}/epan"
    fi
}

stage_dissector() {
    install -D -m 644 "$plugin" "$stage/$1/backplane.so"
    strip_programs "$stage/$1/backplane.so"
}

# stage_installation FOLDER PREFIX
stage_installation() (
    stage=$1
    cd "$root" || exit
    mkdir -p "$stage"/{bin,include,lib/backplane,share/{backplane,doc/backplane}}
    stage_programs
    ! has_guest_built || stage_linux
    cp -R include/backplane "$stage/include/"
    stage_examples
    stage_documents
    [ ! -f "$plugin" ] || stage_dissector "$(plugin_folder "$2")"
    # Whatever the umask of the build was.
    chmod -R u=rwX,go=rX,a-s "$stage"
)
