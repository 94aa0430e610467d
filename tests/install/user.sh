#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# user.sh PREFIX ACTION: one thing that an ordinary user does with an
# installation. It needs nothing of the checkout but tap.sh.
# shellcheck source=tests/install/tap.sh
. "$(dirname "$0")/tap.sh"

prefix=$1
examples=$prefix/share/backplane/examples
greet='echo world >/sys/bus/pci/devices/0000:00:02.0/greet'

firmware() {
    backplane run --strict "$examples/hello.yaml"
    says 'primes on w3 returned 78498$' backplane run "$examples/remote-boot.yaml"
}

linux() {
    says ' 3 received' backplane run --strict "$examples/linux-mlink.yaml"
}

every_example() {
    local file
    for file in "$examples"/*.yaml; do
        backplane run "$file"
    done
}

# docs/write-a-driver.md, and gdb with the source of each kind of code.
driver() {
    cp -R "$examples/driver" my-driver
    backplane up my-driver/cluster.yaml
    trap 'backplane down' EXIT
    sed -i 's/Hello, /Good morning, /' my-driver/hello.c
    backplane reload
    backplane exec a -- "$greet"
    says 'a says: Good morning, world' backplane logs b
    says 'Good morning, %s' backplane gdb a -- -batch -ex 'list greet_store,+16'
    says 'static int ht_probe\(' backplane gdb a -- -batch -ex 'list ht_probe'
    says 'void firmware_main\(' backplane gdb b -- -batch -ex 'list firmware_main'
    # What `reload` runs for a node without modules: it has nothing to write.
    "$prefix/lib/backplane/scripts/linux/image.sh" "$prefix/lib/backplane/build/linux/stock"
}

# Debian's, laid out as a build, so that all of our modules are compiled for it.
own_kernel() {
    local debian=$prefix/lib/backplane/build/linux/debian
    cp -Rs "$debian/headers" my-kernel
    cp "$debian"/{vmlinux,modules/modules.builtin*} my-kernel
    : >my-kernel/modules.order
    sed 's/^    guest: linux$/&\n    kernel: my-kernel/' "$examples/debug-a-link.yaml" >own.yaml
    grep -q my-kernel own.yaml
    says ' 1 received' backplane run own.yaml
}

driver_without_tools() {
    refuses 'apt-get install gcc-[0-9]+ make binutils cpio kmod xz-utils$' \
        backplane run "$examples/driver/cluster.yaml"
}

# A program for the firmware, as docs/installing.md builds it.
program() {
    mkdir -p mine/program
    cp "$examples/remote-boot.yaml" mine
    riscv64-linux-gnu-gcc -O2 -march=rv64imac -mabi=lp64 -mcmodel=medany -ffreestanding \
        -fno-pie -no-pie -static -nostdlib -Wl,--build-id=none \
        -I "$prefix/lib/backplane/include" -T "$examples/program/program.ld" \
        "$examples/program/primes.c" -o mine/program/primes.elf
    says 'primes on w2 returned 1229$' backplane run mine/remote-boot.yaml
}

# The system's Wireshark finds the plugin by itself.
dissector() {
    backplane up "$examples/hello.yaml"
    trap 'backplane down' EXIT
    backplane capture --background -w demo.pcapng
    backplane exec a -- demo b
    backplane capture --stop
    says '^a\.ht0$' tshark -r demo.pcapng -T fields -e backplane.from
}

extras() {
    local completion=$prefix/share/bash-completion/completions/backplane
    says '^\.TH BACKPLANE 1' gzip -cdf "$prefix"/share/man/man1/backplane.1*
    # shellcheck disable=SC2016
    says '^decode$' bash -c '. "$0"; COMP_WORDS=(backplane dec) COMP_CWORD=1
        _backplane backplane; echo "${COMPREPLY[@]}"' "$completion"
    gcc -fsyntax-only -I "$prefix/include" -x c - <<<'#include <backplane/mlink-dev.h>'
    jq -e .properties.nodes "$prefix/share/backplane/topology.schema.json" >/dev/null
    [ -s "$prefix/share/doc/backplane/docs/installing.md" ]
}

[ "$(id -u)" != 0 ]
[ ! -w "$prefix/lib/backplane" ]
PATH=$prefix/bin:/usr/bin:/bin
cd
set -x
"$2"
