/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What tells two hosts that they have the same topology. */
#ifndef TOOLS_DIGEST_H
#define TOOLS_DIGEST_H

#include "topology/document.h"

/* Of its values and their order, but not of its comments or layout. */
char *document_digest(const Document *document);

#endif
