#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the qtests and unit tests, and reports which lines of hw/ and lib/ ran.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

folder=$build/coverage
status=0

rm -rf "$folder"
mkdir -p "$folder"
# Each process adds its counts to its program's file as it exits.
LLVM_PROFILE_FILE=$folder/%m.profraw "$root/scripts/check.sh" sanitized || status=1
llvm-profdata merge -sparse -o "$folder/all.profdata" "$folder"/*.profraw

what=(-instr-profile "$folder/all.profdata"
    -path-equivalence "$build/sanitized/../..,$root"
    "$build/sanitized/tests/sanitized/qemu-system-x86_64")
for program in "$build"/sanitized/tests/unit/*-test; do
    what+=(-object "$program")
done
# The models find their own headers through the mirror of QEMU's tree.
what+=("$root/hw" "$root/lib" "$build/qemu/src/hw/backplane/")

llvm-cov show -format=html -output-dir "$folder/html" "${what[@]}"
llvm-cov export -summary-only "${what[@]}" | jq -r '
    def row(name): (map(.covered) | add) as $run | (map(.count) | add) as $all
        | [name, $run, $all, 100 * $run / $all] | @tsv;
    [.data[0].files[] | .summary.lines + {folder: (.filename
        | sub("/hw/backplane/"; "/hw/")
        | capture(".*/(?<folder>hw/[^/]+|lib)/").folder)}]
    | (group_by(.folder)[] | row(.[0].folder)), row("all")' |
    awk '{ printf "%-12s %6d of %6d lines  %5.1f%%\n", $1, $2, $3, $4 }'
say "Line by line: $folder/html/index.html"
exit "$status"
