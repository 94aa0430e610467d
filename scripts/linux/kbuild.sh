# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034,SC2154
# Builds module sources, wherever they are, without writing beside them.
#
# Kbuild puts its output among the sources, and takes no path with a space. So
# it works on a mirror of symbolic links, which it knows by a file descriptor.

stock_kernel=$build/linux/debian/headers
seen_as=/proc/self/fd/8
include_flags="-I$seen_as/checkout/include -I$seen_as/checkout/guest/drivers"

# module_tools KERNEL: each program that an image takes, and its Debian package.
# Debian's kernel insists on the compiler that built it.
module_tools() {
    local compiler
    if [ "$1" = "$stock_kernel" ]; then
        compiler=$(sed -n 's/^CONFIG_CC_VERSION_TEXT="\([^ ]*\).*/\1/p' "$1/.config")
        echo "$compiler ${compiler#x86_64-linux-gnu-}"
    fi
    printf '%s\n' 'make make' 'objcopy binutils' 'cpio cpio' 'depmod kmod' 'xz xz-utils'
}

check_module_tools() {
    local program package missing=()
    while read -r program package; do
        PATH=$PATH:/usr/sbin command -v "$program" >/dev/null || missing+=("$package")
    done < <(module_tools "$1")
    [ ${#missing[@]} = 0 ] ||
        die "building modules needs more packages: as root, run: apt-get install ${missing[*]}"
}

# open_workshop FOLDER KERNEL
open_workshop() {
    workshop=$1 kernel=$2
    mkdir -p "$workshop"
    exec 8<"$workshop"
    ln -sfn "$kernel" "$workshop/kernel"
    ln -sfn "$root" "$workshop/checkout"
    aliases=() real_paths=()
    name_path kernel "$kernel"
    name_path checkout "$root"
}

# Messages and debugging data give a file's real path.
name_path() {
    aliases+=("$seen_as/$1/")
    real_paths+=("$2/")
}

with_real_paths() {
    local line i
    while IFS= read -r line; do
        # What make itself reports is about the objects, which are not there.
        for ((i = ${#aliases[@]} - 1; i >= 0; i--)); do
            [[ $line != make*.o[]\']* ]] || break
            line=${line//"${aliases[i]}"/"${real_paths[i]}"}
        done
        printf '%s\n' "$line"
    done
}

# mirror SOURCE NAME: leaves out what a build in SOURCE has made, since Kbuild
# would write through those links.
mirror() {
    local file link
    mkdir -p "$workshop/$2"
    find "$workshop/$2" -xtype l -delete
    (cd "$1" && find . -mindepth 1 \( -name '.*' -o -samefile "$workshop" \) -prune \
        -o ! -type d ! -name '*.[oa]' ! -name '*.ko' ! -name '*.mod' ! -name '*.mod.c' \
        ! -name Module.symvers ! -name modules.order -printf '%P\0') |
        while IFS= read -rd '' file; do
            link=$workshop/$2/$file
            [ -d "${link%/*}" ] || mkdir -p "${link%/*}"
            [ "$link" -ef "$1/$file" ] || ln -sfn "$1/$file" "$link"
        done
    name_path "$2" "$1"
}

# mirror_with_parents SOURCE NAME: for sources that reach out to ../include or
# ../../include. Sets $place to the mirror's name.
mirror_with_parents() {
    local parent
    place=$2
    for parent in "$1/../.." "$1/.."; do
        mkdir -p "$workshop/$place"
        [ ! -r "$parent" ] || find "$parent" -mindepth 1 -maxdepth 1 ! -name '.*' \
            -exec ln -sf -t "$workshop/$place" {} +
        place+=/.below
    done
    mirror "$1" "$place"
}

mirror_our_modules() {
    mirror "$root/guest/linux/modules" ours
    mirror "$root/guest/drivers" ours/drivers
    mirror "$root/lib" ours/lib
}

# kbuild MAKE-ARGUMENT...
kbuild() {
    local places=()
    # A kernel was moved to such a path, so it is not one built with O=.
    if [[ $kernel = *[\ :]* ]]; then
        places=({abs_srctree,abs_objtree,CURDIR}"=$seen_as/kernel")
    fi
    env -u MAKEFLAGS make -C "$kernel" --no-print-directory --silent -j "$(nproc)" \
        "${places[@]}" CONFIG_DEBUG_INFO_BTF_MODULES= "$@" 2>&1 | with_real_paths >&2
}

# build_modules NAME [MAKE-ARGUMENT...]
build_modules() {
    local name=$1 i path
    shift
    for i in "${!aliases[@]}"; do
        path=${real_paths[i]//\\/\\\\}
        printf '"-ffile-prefix-map=%s=%s"\n' "${aliases[i]}" "${path//\"/\\\"}"
    done >"$workshop/paths"
    # Many a module's Makefile says $(PWD) for its own folder.
    kbuild {M,PWD}"=$seen_as/$name" "KCFLAGS=@$seen_as/paths $include_flags" "$@" modules
}

# The modules that the latest build of NAME made, one a line.
built_modules() {
    local object
    while read -r object; do
        object=${object#*"$seen_as/$1/"}
        printf '%s\n' "$workshop/$1/${object%.*}.ko"
    done <"$workshop/$1/modules.order"
}
