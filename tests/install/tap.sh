# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Test cases as shell functions, reported in TAP.

set -euo pipefail
cases=0
failures=0

# check NAME COMMAND...: any command that fails within it fails the case.
check() {
    local name=$1 output status
    shift
    # Not in a condition: there, the shell would ignore errors within COMMAND.
    set +e
    output=$(exec 2>&1; set -ex; "$@")
    status=$?
    set -e
    cases=$((cases + 1))
    if [ "$status" = 0 ]; then
        echo "ok $cases $name"
    else
        failures=$((failures + 1))
        echo "not ok $cases $name"
        tail -n 60 <<<"$output" | sed 's/^/# /'
    fi
}

finish() {
    echo "1..$cases"
    [ "$failures" = 0 ]
}

# says PATTERN COMMAND...: it succeeds, and a line of its output matches.
says() {
    local pattern=$1 output
    shift
    output=$("$@")
    grep -E -- "$pattern" <<<"$output"
}

# refuses PATTERN COMMAND...: it fails, and says why.
refuses() {
    local pattern=$1 output
    shift
    if output=$("$@" 2>&1); then
        return 1
    fi
    grep -E -- "$pattern" <<<"$output"
}

is_empty() {
    local output
    output=$("$@")
    [ -z "$output" ]
}
