#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# under-sanitizers.sh PROGRAM [OPTION]...: runs a test with the sanitized QEMU.
# A report from any process fails it, even from one whose status nobody reads.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=scripts/sanitizers.sh
. "$root/scripts/sanitizers.sh"

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
ASAN_OPTIONS+=":log_path='$reports/report'"
export QTEST_QEMU_BINARY=$sanitized/tests/sanitized/qemu-system-x86_64

status=0
"$@" || status=$?
# A process that has switched stacks warns of that, which is no report.
if grep -rqE 'ERROR|runtime error|fatal error' "$reports"; then
    cat "$reports"/* >&2
    status=1
fi
exit "$status"
