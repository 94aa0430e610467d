# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completion for bash: source this file. The launcher itself supplies the words.
_backplane() {
    mapfile -t COMPREPLY < <(
        "${1/#\~/$HOME}" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null
    )
}
complete -o default -F _backplane backplane
