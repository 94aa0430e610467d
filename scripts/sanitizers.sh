# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# The settings under which the sanitized build's programs run.

# shellcheck disable=SC2034
sanitized=$build/sanitized

export ASAN_OPTIONS=detect_leaks=1:handle_abort=1:handle_sigill=1:quarantine_size_mb=32
export UBSAN_OPTIONS=print_stacktrace=1
# GLib's own pools would hide what its containers free, and what they leak.
export G_SLICE=always-malloc
export LLVM_PROFILE_FILE=${LLVM_PROFILE_FILE:-/dev/null}
