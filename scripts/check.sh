#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# check.sh [SUITE]: runs the tests and linters, and counts their cases.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

suite=${1:-}
logs=()
status=0

run_tests() {
    local folder=$1 name=check-${#logs[@]} log
    # Meson adds the name of any wrapper to that of the log.
    rm -f "$folder/meson-logs/$name"*.json
    meson test --no-rebuild --print-errorlogs --logbase "$name" -C "$@" || status=1
    log=("$folder/meson-logs/$name"*.json)
    [ -s "${log[0]}" ] || die "no test ran in $folder"
    logs+=("${log[0]}")
}

run_sanitized() {
    local wrapper=(--wrapper "'$root/scripts/under-sanitizers.sh'")
    run_tests "$build/qemu/obj" --suite backplane "${wrapper[@]}"
    run_tests "$build/sanitized" --suite unit "${wrapper[@]}"
}

case $suite in
'')
    run_sanitized
    run_tests "$build/sanitized" --suite fuzz
    run_tests "$build/host"
    ;;
qtest) run_tests "$build/qemu/obj" --suite backplane ;;
sanitized) run_sanitized ;;
fuzz) run_tests "$build/sanitized" --suite fuzz ;;
unit | cluster | lint) run_tests "$build/host" --suite "$suite" ;;
*) die "no suite '$suite': there are unit, qtest, sanitized, fuzz, cluster and lint" ;;
esac

# A TAP program counts by its cases. A skipped case, or a program that fails
# without naming a case, is a failure.
read -r passed failed < <(jq -rs '
    map((.stdout // "" | split("\n")) as $lines
        | ($lines | map(select(test("^ok "))) | length) as $ok
        | ($lines | map(select(test("^ok .*# (SKIP|TODO)"; "i"))) | length) as $skipped
        | ($lines | map(select(test("^not ok "))) | length) as $bad
        | if .result == "OK" then [([$ok, 1] | max) - $skipped, $skipped]
          else [$ok - $skipped, ([$bad, 1] | max) + $skipped] end)
    | "\(map(.[0]) | add) \(map(.[1]) | add)"' "${logs[@]}")
echo "$passed passed, $failed failed"
[ "$status" = 0 ] && [ "$failed" = 0 ]
