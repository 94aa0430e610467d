# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# An apt with sources and state of its own under build/, so that downloading
# from another Debian release needs no root and changes nothing on the host.

apt_state=$deps/apt

private_apt() {
    apt-get -o "Dir::Etc::SourceList=$apt_state/sources.list" \
        -o "Dir::Etc::SourceParts=$apt_state/none" \
        -o "Dir::State::Lists=$apt_state/lists" \
        -o "Dir::Cache=$apt_state/cache" \
        -o APT::Default-Release= -o Acquire::Languages=none \
        -o Acquire::Retries=3 "$@"
}

# The mirror that the host itself takes Debian from.
debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info \
        --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
        awk '$1 ~ /^(bookworm|trixie|stable|oldstable)$/ && $2 == "main" &&
             $3 !~ /^cdrom:/ && !found++ { print $3 }'
}

update_private_apt() {
    local mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    mirror=$(debian_mirror)
    [ -n "$mirror" ] || die "apt has no Debian 12 or 13 mirror among its sources"
    mkdir -p "$apt_state"/{none,lists/partial,cache/archives/partial}
    printf '%s [signed-by=%s] %s trixie main\n' \
        deb "$keyring" "$mirror" deb-src "$keyring" "$mirror" \
        >"$apt_state/sources.list"
    private_apt update --error-on=any
}

# Runs a command in an empty folder for downloads.
in_scratch() {
    rm -rf "$deps/scratch"
    mkdir -p "$deps/scratch"
    (cd "$deps/scratch" && "$@")
}

# unpack_packages FOLDER PACKAGE...: FOLDER/contents says whose each file is.
unpack_packages() {
    local folder=$1 package name
    shift
    in_scratch private_apt download "$@"
    rm -rf "$folder"
    mkdir -p "$folder"
    for package in "$deps"/scratch/*.deb; do
        name=${package##*/}
        dpkg-deb --vextract "$package" "$folder" | sed "s|^\./|${name%%_*} |"
    done >"$folder/contents"
}

# unpack_source FOLDER PACKAGE: upstream's files, with Debian's under debian/
# and none of its patches applied.
unpack_source() {
    in_scratch private_apt source --download-only --only-source "$2"
    rm -rf "$1"
    mkdir -p "$1"
    tar -C "$1" --no-same-owner --strip-components=1 -xf "$deps"/scratch/*.orig.tar.?z
    tar -C "$1" --no-same-owner -xf "$deps"/scratch/*.debian.tar.?z
}
