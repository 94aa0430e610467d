/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a misspelt word was meant to be. */
#ifndef TOOLS_SPELLING_H
#define TOOLS_SPELLING_H

#include "base/util.h"

/* The first of the nearest, or NULL if none is near. WORDS end with NULL. */
const char *nearest_word(const char *word, const char *const *words);
/* " (did you mean 'NEAREST'?)", or "". */
char *suggestion(const char *word, const char *const *words);

#endif
