/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What vm_save() wrote, taken apart by the description that QEMU ends it with.
 */
#ifndef QTEST_BACKPLANE_STATE_H
#define QTEST_BACKPLANE_STATE_H

#include "lab.h"

typedef struct StateField {
    const char *path; /* such as mlink.net_ins[1].head */
    size_t offset, size;
    bool in_use; /* its structure is not all zeros */
} StateField;

/* That of one of our devices. */
typedef struct StateSection {
    const char *type;
    size_t start, body, end;
    QDict *description;
} StateSection;

typedef struct State {
    const uint8_t *bytes;
    size_t size;
    GArray *sections;
} State;

/* All of these last until the test ends. */
State state_read(void);
/* The first of that type. */
const StateSection *state_section(const State *state, const char *type);
/* Of StateField. PCI's own are left out. */
GArray *state_fields(const State *state, const StateSection *section);

/* Replaces the file. */
void state_write(const void *bytes, size_t size);

/* Our devices' sections alone, in a compressed file. */
void state_export(const State *state, const char *path);
/* Writes STATE, with the sections from such a file in place of its own. */
void state_write_with(const State *state, const char *path);

#endif
