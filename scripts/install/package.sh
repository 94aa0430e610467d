#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# package.sh [FILE]: makes a .deb of what is built, for the host's own release.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/install/stage.sh
. "$root/scripts/install/stage.sh"
# shellcheck source=scripts/linux/kbuild.sh
. "$root/scripts/linux/kbuild.sh"

# The libraries of the programs that run on the host. The guest's programs bring
# their own, and only Wireshark loads the plugin.
library_dependencies() (
    cd "$tree/usr/lib/backplane"
    mapfile -t helpers < <(find build/linux/debian/headers -type f -executable \
        -exec grep -lm 1 '^.ELF' {} +)
    programs=("${host_programs[@]}" "${helpers[@]}")
    # It runs only at the top of a source package.
    mkdir "$work/debian"
    : >"$work/debian/control"
    cd "$work"
    dpkg-shlibdeps -O --warnings=0 "${programs[@]/#/"$tree"/usr/lib/backplane/}" |
        sed -n 's/^shlibs:Depends=//p'
)

# As a list for the control file, from the lines of the copyright file.
carried_sources() {
    sed -nE 's/^  (\S+) \((\S+)\): .*/\1 (= \2)/p' "$documents/copyright" |
        sort -u | paste -sd, | sed 's/,/, /g'
}

write_control() {
    local libraries tools
    libraries=$(set -e; library_dependencies)
    tools=$(module_tools "$stock_kernel" | cut -d' ' -f2 | uniq | paste -sd,)
    cat <<END
Package: backplane
Version: $package_version
Architecture: amd64
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size "$tree" | cut -f1)
Depends: $libraries
Recommends: ${tools//,/, }, gdb-multiarch
Suggests: gcc-riscv64-linux-gnu, graphviz, tshark | wireshark
Built-Using: $(carried_sources)
Section: devel
Priority: optional
Description: lab for cluster interconnects that needs no hardware
 Backplane boots clusters of virtual machines that are joined by models of
 HyperTransport, MLINK and METRO, Serial RapidIO and Advanced Switching. It has
 firmware and a Linux guest with drivers for them, and a Wireshark dissector.
 .
 Its QEMU is a private one, which leaves the system's alone. The recommended
 packages are for building and debugging drivers of your own.
END
}

follow_debian_policy() {
    rm "$documents/COPYING"
    ln -s ../../common-licenses/GPL-2 "$documents/COPYING"
    gzip -9n "$tree/usr/share/man/man1/backplane.1"
    printf '%s\n\n  * %s\n\n -- %s  %s\n' \
        "backplane ($package_version) $(debian_release); urgency=medium" \
        "Built by make package." "$maintainer" "$(date -R)" |
        gzip -9n >"$documents/changelog.gz"
    install -D -m 644 "$root/scripts/install/lintian-overrides" \
        "$tree/usr/share/lintian/overrides/backplane"
}

has_linux_guest || die "make package needs Debian 12 or 13 on amd64; make install does not"
hold_build
[ -f "$plugin" ] || die "the dissector is not built: run make dissector"
umask 022
package_version=$(product_version)+deb$(sed -n 's/^VERSION_ID="\(.*\)"/\1/p' /etc/os-release)
maintainer="${DEBFULLNAME:-Backplane} <${DEBEMAIL:-backplane@maintainer.invalid}>"
package=${1:-$build/backplane_${package_version}_amd64.deb}
work=$(mktemp -d)
trap 'rm -rf "$work" "$package.new"' EXIT
tree=$work/tree
documents=$tree/usr/share/doc/backplane

say "Packing $package"
stage_installation "$tree/usr" /usr
follow_debian_policy
mkdir "$tree/DEBIAN"
write_control >"$tree/DEBIAN/control"
(cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
# Much of it is compressed already, and xz would take minutes.
export DPKG_DEB_COMPRESSOR_TYPE=${DPKG_DEB_COMPRESSOR_TYPE:-gzip}
export DPKG_DEB_COMPRESSOR_LEVEL=${DPKG_DEB_COMPRESSOR_LEVEL:-4}
dpkg-deb --root-owner-group --build "$tree" "$package.new" >/dev/null
mv "$package.new" "$package"
