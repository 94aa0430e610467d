#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# fuzz.sh brief TARGET: every kept finding, and then a short seeded pass.
# fuzz.sh long [TARGET]...: each target in turn, for FUZZ_SECONDS of CPU time.
# fuzz.sh replay TARGET FILE...: those inputs alone.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/sanitizers.sh
. "$root/scripts/sanitizers.sh"

# With the number of inputs in a brief pass.
declare -A targets=(
    [asi-endpoint]=1000 [asi-switch]=1000 [cable]=1000 [codecs]=20000
    [ht-link]=1000 [metro]=500 [mlink]=1000 [pmon]=500
    [rapidio-endpoint]=1000 [rapidio-switch]=500 [topology]=1000 [tsi721]=1000
)

TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

# Sets `fuzzer`, the command, and `seeds`, the folders that it starts from.
choose() {
    local programs=$sanitized/tests/fuzz kept=$root/tests/fuzz/findings/$1
    [ -n "${targets[$1]:-}" ] ||
        die "no fuzz target '$1': there are $(all_targets | xargs)"
    seeds=()
    [ ! -d "$kept" ] || seeds+=("$kept")
    case $1 in
    codecs) fuzzer=("$programs/fuzz-codecs" -max_len=3000) ;;
    topology)
        mkdir -p "$TMPDIR/examples"
        cp "$root"/{examples,tests/scenarios}/*.yaml "$TMPDIR/examples"
        seeds+=("$TMPDIR/examples")
        jq '[.. | objects | (.properties // {} | keys[]), .enum[]?, .const?]
            | map(strings) | unique[]' "$root/docs/topology.schema.json" \
            >"$TMPDIR/words"
        fuzzer=("$programs/fuzz-topology" -max_len=4000 -dict="$TMPDIR/words")
        ;;
    *)
        # Queues grow and shrink, so leaks are looked for at the end alone.
        fuzzer=("$programs/devices/fuzz-devices" --target="$1" -max_len=600
            -len_control=0 -detect_leaks=0)
        ;;
    esac
    # It warns of every peer that it refuses.
    [ "$1" != cable ] || fuzzer+=(-close_fd_mask=2)
    mkdir -p "$build/fuzz/findings"
    fuzzer+=(-timeout=60 -malloc_limit_mb=256 -print_final_stats=1
        -artifact_prefix="$build/fuzz/findings/$1-")
}

all_targets() {
    printf '%s\n' "${!targets[@]}" | sort
}

# The kept findings are seeds too, but a seed is cut to the longest input.
brief() {
    choose "$1"
    if [ -d "$root/tests/fuzz/findings/$1" ]; then
        "${fuzzer[@]}" "$root/tests/fuzz/findings/$1"/*
    fi
    mkdir "$TMPDIR/corpus"
    "${fuzzer[@]}" -seed=1 -runs="${targets[$1]}" -verbosity=0 \
        "$TMPDIR/corpus" "${seeds[@]}"
}

long() {
    local corpus=$build/fuzz/corpus/$1 log=$build/fuzz/$1.log status=0
    local TIMEFORMAT='%0U %0S' wanted=${FUZZ_SECONDS:-300} used=0 user system runs
    [[ $wanted =~ ^[1-9][0-9]*$ ]] || die "FUZZ_SECONDS must be a number above 0"
    choose "$1"
    mkdir -p "$corpus"
    say "Fuzzing $1"
    : >"$log"
    # The limit is counted in ticks, and on a busy machine it comes early.
    while [ "$status" = 0 ] && [ "$used" -lt "$wanted" ]; do
        { time (
            ulimit -S -t $((wanted - used + 2))
            "${fuzzer[@]}" "$corpus" "${seeds[@]}" >>"$log" 2>&1
        ); } 2>"$TMPDIR/time" || status=1
        read -r user system < <(tail -n 1 "$TMPDIR/time")
        used=$((used + user + system))
    done
    runs=$(awk '/^stat::number_of_executed_units/ { n += $2 } END { print n + 0 }' "$log")
    echo "$1: $runs inputs in $used s of CPU time"
    # A run that was told to stop has not looked for leaks.
    if [ "$status" != 0 ] || ! "${fuzzer[@]}" -runs=0 "$corpus" >>"$log" 2>&1; then
        grep -E 'SUMMARY|runtime error|ERROR|Assertion|Test unit' "$log" || true
        echo "$1 failed: see $log"
        failed=1
    fi
}

case ${1:-} in
brief) brief "${2:?which target?}" ;;
long)
    shift
    failed=0
    mapfile -t all < <(all_targets)
    for target in "${@:-${all[@]}}"; do
        long "$target"
    done
    exit "$failed"
    ;;
replay)
    choose "${2:?which target?}"
    "${fuzzer[@]}" "${3:?which file?}" "${@:4}"
    ;;
*) die "usage: $0 brief TARGET | long [TARGET]... | replay TARGET FILE..." ;;
esac
