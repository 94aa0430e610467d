/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/spelling.h"

#define MAX_WORD 64
#define FAR      G_MAXUINT

static char fold(char c)
{
    return c == '_' || c == ' ' ? '-' : g_ascii_tolower(c);
}

/* Letters to add, drop or change. To swap two neighbours counts once. */
static unsigned distance(const char *a, size_t rows, const char *b,
                         size_t columns)
{
    unsigned cost[MAX_WORD + 1][MAX_WORD + 1];

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            unsigned best = i + j;

            if (i && j) {
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] +
                               (fold(a[i - 1]) != fold(b[j - 1])));
            }
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1])) {
                best = MIN(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

/* A slip spoils up to a third of a word. A part of a word is near it too. */
static unsigned remoteness(const char *typed, const char *word)
{
    size_t length = strlen(typed), full = strlen(word);
    unsigned steps;

    if (length > MAX_WORD || full > MAX_WORD) {
        return FAR;
    }
    steps = distance(typed, length, word, full);
    if (3 * steps <= MAX(length, full) || (steps == 1 && length > 1) ||
        (MIN(length, full) >= 3 &&
         (strstr(word, typed) || strstr(typed, word)))) {
        return steps;
    }
    return FAR;
}

const char *nearest_word(const char *word, const char *const *words)
{
    const char *nearest = NULL;
    unsigned least = FAR;

    for (; *words; words++) {
        unsigned steps = remoteness(word, *words);

        if (steps < least) {
            least = steps;
            nearest = *words;
        }
    }
    return nearest;
}

char *suggestion(const char *word, const char *const *words)
{
    const char *nearest = nearest_word(word, words);

    return nearest ? g_strdup_printf(" (did you mean '%s'?)", nearest)
                   : g_strdup("");
}
