/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the RapidIO cards' drivers share. */
#ifndef TESTS_FUZZ_RAPIDIO_H
#define TESTS_FUZZ_RAPIDIO_H

#include "backplane/rapidio-link.h"
#include "backplane/rapidio-regs.h"
#include "rig.h"

/* Where every card's window is on the fabric. */
#define REMOTE_WINDOW 0x40000000

#define STANDARD_REGISTERS                                                \
    { SRIO_IDENTITY, SRIO_ASSOCIATE / 4 + 2 },                            \
        { SRIO_SERIAL_BLOCK + SRIO_LINK_TIMEOUT, 18 },                    \
        { SRIO_ERROR_BLOCK, SRIO_DISCARD_TIMER / 4 + 1 },                 \
        { SRIO_VC_BLOCK + SRIO_VC_CONTROL, 8 },                           \
        { SRIO_VOQ_BLOCK + SRIO_VOQ_CONTROL, 2 }, { SRIO_FLOW_MARKS, 5 }, \
    {                                                                     \
        SRIO_COUNTER(0, 0), 2 * SRIO_COUNTERS                             \
    }

static inline uint32_t id_of(const FuzzCard *card)
{
    return card->number + 1;
}

/* Gives the card its id and Master Enable. */
void rapidio_start(FuzzCard *card);
/* Most often that of another card. */
uint32_t take_id(Input *in, uint32_t own);
uint32_t take_remote_address(Input *in);
uint32_t take_standard_register(Input *in);

#endif
