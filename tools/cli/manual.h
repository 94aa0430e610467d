/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The manual page, in roff, made from the table of commands. */
#ifndef TOOLS_MANUAL_H
#define TOOLS_MANUAL_H

char *manual_page(void);

#endif
