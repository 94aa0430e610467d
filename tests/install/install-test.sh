#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Installs into temporary roots, with `make install` and from the package, and
# uses each as an ordinary user who cannot see the checkout.
# shellcheck source=tests/install/tap.sh
. "$(dirname "$0")/tap.sh"

checkout=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"
mkdir -p roots home/{run,tmp}
install -m 755 "$checkout"/tests/install/{tap,user}.sh roots
chmod 755 roots
unset MAKEFLAGS MAKELEVEL

destdir="$scratch/roots/Bob's root"
prefix=/opt/the,lab
installed=$destdir$prefix
package=$scratch/backplane.deb
unpacked=$scratch/roots/package

confined() {
    "$checkout/tests/install/confine.sh" "$checkout" "$scratch/roots" "$scratch/home" "$@"
}

# as_user PREFIX ACTION
as_user() {
    confined "$scratch/roots/user.sh" "$@"
}

# Everything is built, and other tests are using it.
make_only() {
    make -C "$checkout" -o all "DESTDIR=$destdir" "PREFIX=$prefix" "$@"
}

# The second replaces the first, whose manifest has a file that is no more.
test_install() {
    mkdir -p "$installed"/{bin,lib/backplane}
    touch "$installed"/{bin/neighbour,lib/backplane/obsolete}
    printf '%s\n' lib/backplane/{,obsolete} >"$installed/lib/backplane/manifest"
    chmod -R a+rX "$destdir"
    (umask 077 && make_only install)
    [ ! -e "$installed/lib/backplane/obsolete" ]
    is_empty find "$destdir" ! -type d ! -path "$installed/*"
    is_empty find "$installed" -xtype l -o -lname '/*' -o ! -perm -o=r
}

test_uninstall() {
    touch "$installed/share/backplane/examples/mine.yaml"
    make_only uninstall
    diff <(cd "$installed" && find . ! -type d -o -name backplane | sort) - <<END
./bin/neighbour
./share/backplane
./share/backplane/examples/mine.yaml
END
    refuses 'make install has put nothing in' make_only uninstall
    refuses 'PREFIX must be an absolute path' make_only install PREFIX=here
}

test_foreign_files() {
    echo mine >"$installed/share/backplane/examples/hello.yaml"
    refuses 'hello.yaml is there, and make install did not put it' make_only install
    grep -x mine "$installed/share/backplane/examples/hello.yaml"
}

# As under sudo, the one who installs does not own build/.
test_builds_only_for_owner() {
    mkdir home/clone
    cp "$checkout/Makefile" home/clone
    says build.sh confined make -n -C clone install
    ln -s /usr home/clone/build
    [ "$(confined make -sn -C clone install)" = 'scripts/install/install.sh install' ]
    rm -r home/clone
}

test_package() {
    DPKG_DEB_COMPRESSOR_TYPE=none "$checkout/scripts/install/package.sh" "$package"
    dpkg-deb --extract "$package" "$unpacked"
    says 'libc6 .*libfdt1.*libglib2.0-0.*libjson-glib.*libyaml' dpkg-deb -f "$package" Depends
    # Nothing has a place where another package could have a file.
    is_empty find "$unpacked/usr" ! -type d ! -path "$unpacked/usr/*backplane*"
    [ -s "$unpacked$(pkg-config --variable=plugindir wireshark)/epan/backplane.so" ]
}

test_copyright() {
    local documents=$unpacked/usr/share/doc/backplane source
    for source in busybox glibc iproute2 linux qemu seabios; do
        grep -E "^  $source \([0-9][^ ]*\): " "$documents/copyright"
        grep -qi copyright "$documents/licences/${source}_"*
    done
    grep -F "$(cat "$checkout/build/qemu-source/VERSION")" "$documents/copyright"
}

# Beside the user's own work, there is only the cache.
test_writes() {
    diff <(cd home && find . -maxdepth 2 ! -path './mine*' ! -path './my-driver*' | sort) - <<END
.
./.cache
./.cache/backplane
./run
./run/backplane
./tmp
END
}

check /install/checkout-is-hidden is_empty confined ls -A "$checkout"
check /install/make test_install
for action in firmware linux driver program extras; do
    check "/install/make/$action" as_user "$installed" "$action"
done
check /install/package test_package
check /install/package/copyright test_copyright
for action in firmware linux extras; do
    check "/install/package/$action" as_user "$unpacked/usr" "$action"
done
check /install/writes-only-to-cache test_writes
check /install/builds-only-for-owner test_builds_only_for_owner
check /install/uninstall test_uninstall
check /install/foreign-files test_foreign_files
finish
