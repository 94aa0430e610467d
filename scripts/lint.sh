#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0-or-later
# lint.sh format|cppcheck|shellcheck|warnings: one check of our own files.
# lint.sh reformat: applies the formatting.
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"
cd "$root"

ours() {
    find .ci examples guest hw include lib qtest scripts tests tools \
        -type f \( "$@" \) -print0
}

# QEMU's build leaves warnings as warnings; for our files they are errors.
# shellcheck disable=SC2016
compile_strictly() {
    cd "$build/qemu/obj"
    jq -j '.[] | select(.file | test("^\\.\\./src/.*backplane"))
        | (.command | sub(" -MD .* -c "; " -Werror -fsyntax-only ")) + "\u0000"' \
        compile_commands.json | xargs -0 -n 1 -P "$(nproc)" sh -ec 'eval "$1"' sh
}

case ${1:-} in
format)
    ours -name '*.[ch]' | xargs -0 clang-format --dry-run --Werror
    ;;
reformat)
    ours -name '*.[ch]' | xargs -0 clang-format -i
    ;;
cppcheck)
    # The tests' assertions are never compiled out.
    ours -name '*.c' | xargs -0 cppcheck --quiet --error-exitcode=1 \
        --enable=warning,performance,portability --inline-suppr \
        --suppress='assertWithSideEffect:*test*' -j "$(nproc)" \
        --library=gtk --library=scripts/cppcheck.cfg -I include
    ;;
shellcheck)
    ours -name '*.sh' -o -name '*.bash' -o -path .ci/run \
        -o -path 'guest/linux/root/*' -executable |
        xargs -0 shellcheck --external-sources
    ;;
warnings)
    compile_strictly
    ;;
*)
    die "usage: $0 format|cppcheck|shellcheck|warnings|reformat"
    ;;
esac
