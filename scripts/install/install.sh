#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# install.sh install|uninstall: under $DESTDIR$PREFIX. It builds nothing.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/install/stage.sh
. "$root/scripts/install/stage.sh"

# What was installed, a path a line. A folder's ends in a slash.
manifest=lib/backplane/manifest

# Not every shell expands the tilde in NAME=~/folder.
expand_home() {
    printf '%s' "${1/#\~\//"$HOME"/}"
}

old_files() {
    [ ! -f "$manifest" ] || grep -v '/$' "$manifest"
}

# Files that the user has added stay, and so do the folders that hold them.
remove_installation() {
    local folders
    [ -f "$manifest" ] || return 0
    folders=$(grep -E '(^|/)backplane/(.*/)?$' "$manifest" | LC_ALL=C sort -r)
    old_files | xargs -d '\n' rm -f --
    rm "$manifest"
    while IFS= read -r folder; do
        [ ! -d "$folder" ] || echo "$folder"
    done <<<"$folders" | xargs -r -d '\n' rmdir --ignore-fail-on-non-empty --
}

# A folder of our name may be the package's, or a checkout.
check_nothing_is_lost() {
    local file
    while IFS= read -r file; do
        [ ! -e "$file" ] || die "$target/$file is there, and make install did not put it" \
            "there: remove it or its package, or choose another PREFIX"
    done < <(grep -E '/backplane/.*[^/]$' "$1" | grep -vxFf <(old_files))
}

check_writable() {
    local folder
    for folder; do
        [ ! -e "$folder" ] || [ -w "$folder" ] ||
            die "cannot write to $target/$folder: use sudo, or PREFIX=~/.local"
    done
}

report_dissector() {
    local folder
    if [ ! -f "$plugin" ]; then
        say "No Wireshark dissector: run make dissector first to have it"
        return
    fi
    folder=$prefix/$(plugin_folder "$prefix")
    [[ $folder = "$(pkg-config --variable=plugindir wireshark)"/* ||
        $folder = "$HOME"/.local/lib/* ]] ||
        say "Wireshark does not look in $folder: see docs/installing.md"
}

install_all() {
    hold_build
    mkdir -p "$target" || die "cannot make $target: use sudo, or PREFIX=~/.local"
    cd "$target"
    check_writable bin include lib share
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    # An old installation lasts until the new one is known to be whole.
    stage_installation "$work/stage" "$prefix"
    find "$work/stage" -mindepth 1 -type d -printf '%P/\n' -o -printf '%P\n' >"$work/manifest"
    check_nothing_is_lost "$work/manifest"
    remove_installation
    install -D -m 644 "$work/manifest" "$manifest"
    tar -C "$work/stage" -c bin include lib share |
        tar -x --no-same-owner --no-overwrite-dir --keep-directory-symlink
    # Either folder may itself be a link.
    ln -sfr lib/backplane/build/host/tools/backplane bin/backplane
    say "Installed in $target. Try: backplane run $prefix/share/backplane/examples/hello.yaml"
    report_dissector
}

uninstall_all() {
    [ -f "$target/$manifest" ] || die "make install has put nothing in $target"
    cd "$target"
    check_writable bin include lib share
    remove_installation
    say "Removed from $target"
}

umask 022
prefix=$(expand_home "${PREFIX:-/usr/local}")
[[ $prefix = /* ]] || die "PREFIX must be an absolute path, not '$prefix'"
prefix=$(realpath -ms -- "$prefix")
target=$(realpath -ms -- "$(expand_home "${DESTDIR:-}")$prefix")

case ${1:-} in
install) install_all ;;
uninstall) uninstall_all ;;
*) die "usage: $0 install|uninstall" ;;
esac
