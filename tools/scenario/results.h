/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The verdicts of a run, as TAP and as JUnit's XML. */
#ifndef TOOLS_RESULTS_H
#define TOOLS_RESULTS_H

#include "base/util.h"

typedef enum Verdict {
    VERDICT_SKIPPED,
    VERDICT_PASSED,
    VERDICT_FAILED,
} Verdict;

typedef struct Case {
    char *name;
    int line; /* 0 if it has none */
    Verdict verdict;
    double seconds;
    char *message; /* of a failure */
    GString *output;
} Case;

typedef struct Results {
    char *name;
    char *path; /* of the topology */
    GPtrArray *cases;
    char *logs; /* the folder, once they have been kept */
} Results;

Results *results_new(const char *name, const char *path);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)

/* It is skipped until it is settled. */
Case *results_add(Results *results, const char *name, int line);
/* It began at START. With no ERROR, it has passed. */
void case_settle(Case *entry, gint64 start, const GError *error);
/* Unless a case has failed, blames ERROR on the first that has not passed. */
void results_fail(Results *results, const GError *error);

char *results_as_tap(const Results *results);
char *results_as_junit(const Results *results);

#endif
