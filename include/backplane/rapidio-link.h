/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serial RapidIO's control symbols and line codes, and their way on a cable. */
#ifndef BACKPLANE_RAPIDIO_LINK_H
#define BACKPLANE_RAPIDIO_LINK_H

#include "backplane/rapidio-packet.h"

/* Control symbols. A size is in bytes. */

enum SrioSymbolSize {
    SRIO_SYMBOL_24 = 3,
    SRIO_SYMBOL_48 = 6,
    SRIO_SYMBOL_64 = 8,
};

enum SrioStype0 {
    SRIO_PACKET_ACCEPTED,
    SRIO_PACKET_RETRY,
    SRIO_PACKET_NOT_ACCEPTED,
    SRIO_TIMESTAMP,
    SRIO_STATUS,
    SRIO_VC_STATUS,
    SRIO_LINK_RESPONSE,
    SRIO_VOQ_STATUS = 13, /* only in 64 bits */
};

enum SrioStype1 {
    SRIO_START_OF_PACKET,
    SRIO_STOMP,
    SRIO_END_OF_PACKET,
    SRIO_RESTART_FROM_RETRY,
    SRIO_LINK_REQUEST,
    SRIO_TIMING,
    SRIO_STYPE1_RESERVED,
    SRIO_NOP,
};

enum SrioLinkCommand {
    SRIO_RESET_PORT = 2,
    SRIO_RESET_DEVICE,
    SRIO_PORT_STATUS,
};

#define SRIO_RESET_REPEATS 4

#define SRIO_MULTICAST_EVENT 0 /* a cmd of SRIO_TIMING */

/* Of packet-not-accepted. */
enum SrioCause {
    SRIO_CAUSE_ACK_ID = 1,
    SRIO_CAUSE_SYMBOL_CRC,
    SRIO_CAUSE_MAINTENANCE_ONLY,
    SRIO_CAUSE_PACKET_CRC,
    SRIO_CAUSE_CHARACTER,
    SRIO_CAUSE_NO_RESOURCES,
    SRIO_CAUSE_GENERAL = 31,
};

/* A link-response's port_status in the two shorter symbols. */
#define SRIO_PORT_RETRY_STOPPED 4
#define SRIO_PORT_ERROR_STOPPED 5
#define SRIO_PORT_ACCEPTING     16
/* And in the longest. The states are 0, 1 retry-stopped, 2 error, 3 fatal. */
#define SRIO_PORT_64_INPUT          BP_MASK(10, 9)
#define SRIO_PORT_64_INPUT_ENABLED  BP_BIT(8)
#define SRIO_PORT_64_OUTPUT         BP_MASK(6, 5)
#define SRIO_PORT_64_OUTPUT_ENABLED BP_BIT(4)
#define SRIO_PORT_64_WRITE_PENDING  BP_BIT(3)
#define SRIO_PORT_64_OUTPUT_FAILED  BP_BIT(2)

#define SRIO_VCID BP_MASK(2, 0) /* of VC-status: the channel, less 1 */

/* The same for all sizes: a 64-bit symbol's stype1 byte is taken apart. */
typedef struct SrioSymbol {
    uint8_t stype0;
    uint16_t parameter0, parameter1;
    uint8_t stype1, cmd;
    /* Only in 64 bits, and then in place of cmd. */
    uint8_t ack_id_high; /* of start-of-packet */
    bool padded;         /* the packet that this ends */
    uint16_t stype2;     /* only in 48 bits */
} SrioSymbol;

/* The width of an ackID and of a symbol's parameters. */
static inline unsigned int srio_ack_id_bits(enum SrioSymbolSize size)
{
    return size == SRIO_SYMBOL_24 ? 5 : size == SRIO_SYMBOL_48 ? 6 : 12;
}

void srio_symbol_encode(const SrioSymbol *symbol, enum SrioSymbolSize size,
                        uint8_t *bytes);
/* Returns whether the CRC is right, and fills in SYMBOL in any case. */
bool srio_symbol_decode(const uint8_t *bytes, enum SrioSymbolSize size,
                        SrioSymbol *symbol);
/* stype1 as a 64-bit symbol has it. */
uint8_t srio_symbol_stype1_byte(const SrioSymbol *symbol);
/* As they stand in an encoded symbol, even if wrong or reserved. */
uint32_t srio_crc_in(const uint8_t *bytes, enum SrioSymbolSize size);
uint8_t srio_stype1_byte_in(const uint8_t *bytes);

/* A switch's word on which of its ports are congested. */
#define SRIO_ALL_VCS 15
typedef struct SrioBackpressure {
    unsigned int vc;
    uint32_t bits; /* one for each port of a group, above the group's number */
} SrioBackpressure;

static inline unsigned int srio_backpressure_bits(enum SrioSymbolSize size)
{
    return size == SRIO_SYMBOL_64 ? 20 : 13;
}

/* In 48 bits, the channel is that of the status which SYMBOL already holds. */
void srio_put_backpressure(SrioSymbol *symbol, enum SrioSymbolSize size,
                           SrioBackpressure news);
/* Returns whether the symbol has any. */
bool srio_get_backpressure(const SrioSymbol *symbol, SrioBackpressure *news);

/* The CRC-32 and pad that follow a frame on a 64b/67b link. */
#define SRIO_MAX_LINK_FRAME (SRIO_MAX_FRAME + 4)
uint32_t srio_link_crc(const uint8_t *frame, size_t size);

/*
 * A burst is a stretch of a link's stream that starts and ends in idle. In its
 * plain form it is a series of items, each a little-endian 16-bit header and
 * its bytes. The header does the work of the K characters or codeword types.
 */

enum SrioItemKind {
    SRIO_ITEM_DATA,      /* a packet, or its part between two symbols */
    SRIO_ITEM_SYMBOL,    /* after /SC/ */
    SRIO_ITEM_DELIMITER, /* after /PD/; 64b/67b knows no difference */
    SRIO_ITEM_VIOLATION, /* only ever received: a bad character or codeword */
};

#define SRIO_ITEM_HEADER 2
#define SRIO_ITEM_LENGTH BP_MASK(11, 0)
#define SRIO_ITEM_KIND   BP_MASK(15, 12)

typedef void SrioItemSink(void *opaque, enum SrioItemKind kind,
                          const uint8_t *bytes, size_t length);

/* The symbol size settles the code: 8b/10b, the same scrambled, or 64b/67b. */
typedef struct SrioLine {
    enum SrioSymbolSize symbols;
    unsigned int lanes; /* 1, 2 or 4 */
} SrioLine;

#define SRIO_MAX_LANES 4

/* The bytes that a symbol takes on the lanes, with its K characters. */
static inline size_t srio_symbol_span(enum SrioSymbolSize size)
{
    return size == SRIO_SYMBOL_24 ? 4 : 8;
}

/* Returns the bytes written. */
size_t srio_put_item(uint8_t *plain, enum SrioItemKind kind,
                     const uint8_t *bytes, size_t length);
void srio_read_plain(const uint8_t *plain, size_t size, SrioItemSink *sink,
                     void *opaque);

/*
 * The coded form is the bits on the lanes, column by column, first bit at the
 * top of a byte. Each burst starts with disparities and scramblers as at reset.
 * It takes at most 5/4 of the plain form's size, and 16 bytes.
 */
size_t srio_line_encode(SrioLine line, const uint8_t *plain, size_t size,
                        uint8_t *coded);
void srio_line_decode(SrioLine line, const uint8_t *coded, size_t size,
                      SrioItemSink *sink, void *opaque);

/* 8b/10b. A code-group has bit `a` on top. POSITIVE is the running disparity.
 */
#define SRIO_K       0x100 /* marks a special character */
#define SRIO_K_SC    (SRIO_K | 0x1c)
#define SRIO_K_PD    (SRIO_K | 0x7c)
#define SRIO_INVALID 0x200
unsigned int srio_8b10b_encode(unsigned int character, bool *positive);
unsigned int srio_8b10b_decode(unsigned int group, bool *positive);

/* On a cable. */

#define SRIO_FABRIC "rapidio"

/* All but the bursts are signals. */
enum SrioFrameType {
    SRIO_FRAME_PLAIN,
    SRIO_FRAME_CODED,
    SRIO_FRAME_IDLE,  /* an SrioIdle */
    SRIO_FRAME_PROBE, /* asks for an echo of its tag, after all other answers */
    SRIO_FRAME_ECHO,  /* so what is still unanswered never will be */
    SRIO_FRAME_DAMAGE, /* a burst was damaged; with tag 1, send status again */
};

/* What a far end would learn from the idle sequence. Sent when it changes. */
typedef struct SrioIdle {
    uint8_t generation; /* never 0; changes when the port falls silent */
    uint8_t echo;       /* the far end's, as last seen */
    uint8_t widths;     /* 1, 2 and 4 lanes, as those bits; none if disabled */
    uint8_t rates;      /* bit n for SrioRate n */
    uint8_t idle2;      /* 48-bit symbols are welcome below 6.25 GBd */
    uint8_t reserved[3];
} SrioIdle;

/* As in Port Control 2. */
enum SrioRate {
    SRIO_RATE_NONE,
    SRIO_RATE_1250,
    SRIO_RATE_2500,
    SRIO_RATE_3125,
    SRIO_RATE_5000,
    SRIO_RATE_6250,
    SRIO_RATE_10312,
    SRIO_RATES,
};

static inline uint32_t srio_rate_kbaud(enum SrioRate rate)
{
    static const uint32_t kbaud[SRIO_RATES] = {
        0, 1250000, 2500000, 3125000, 5000000, 6250000, 10312500,
    };

    return kbaud[rate];
}

#endif
