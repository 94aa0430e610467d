/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the launcher and a Linux guest talk. docs/linux.md has the details. */
#ifndef BACKPLANE_AGENT_H
#define BACKPLANE_AGENT_H

#include "backplane/bits.h"

#define LINUX_CPU "qemu64,-hypervisor,+rdrand"
/*
 * The console is slow, so it takes only warnings until init starts. The
 * ciphers' self-tests would take a fifth of a boot.
 */
#define LINUX_ARGUMENTS                                                        \
    "console=ttyS0 loglevel=5 sysctl.kernel.printk=7 nokaslr mitigations=off " \
    "no_timer_check cryptomgr.notests"
#define LINUX_STRICT_IOMMU_ARGUMENTS "intel_iommu=on iommu.strict=1"

#define LINUX_FIRST_ADDRESS 0x0a000001 /* node 0 is 10.0.0.1 */

/* The virtio-serial port of the agent, and the 9p tag of a shared folder. */
#define LINUX_AGENT_PORT "backplane.agent"
#define LINUX_SHARE_TAG  "share"

/*
 * A Linux node reads the same role as a firmware. There, a device may also
 * list the numbers of the nodes that it leads to, which become routes.
 */
#define ROLE_PEERS "peers"

/*
 * The port carries messages, framed as in SLIP (RFC 1055) with an end byte
 * before and after each. So a message that a reboot or a reconnection cuts
 * short is dropped, and costs no other.
 */
enum AgentType {
    /* To the guest. */
    AGENT_HELLO = 1, /* on connecting: closes every channel, asks for READY */
    AGENT_START,     /* data: the arguments, each ending in a zero byte */
    AGENT_STDIN,     /* data; with none, the end of input */
    AGENT_SIGNAL,    /* value: a signal for the command's process group */
    AGENT_CLOSE,     /* kills that group; nothing more is said of the channel */
    /* To the host. */
    AGENT_READY = 16, /* drivers are loaded; a new boot ends all channels */
    AGENT_STDOUT,     /* data */
    AGENT_STDERR,     /* data */
    AGENT_EXIT,       /* value: the status, as a shell gives it; always last */
    /* Either way. */
    AGENT_CREDIT = 32, /* value: so many bytes of data were passed on */
};

/*
 * A side may have this much of a channel's data sent and not yet credited.
 * Output and errors share one window.
 */
#define AGENT_WINDOW       (256 * 1024)
#define AGENT_MAX_DATA     (128 * 1024)
#define AGENT_MAX_CHANNELS 256 /* at once; one more exits with 126 */

/* Unknown types and channels are ignored. */
typedef struct AgentMessage {
    uint32_t type;
    uint32_t boot;    /* from READY; but for HELLO, any other is ignored */
    uint32_t channel; /* one command: the host picks a new number for each */
    uint32_t value;
    uint32_t length;
    const uint8_t *data;
} AgentMessage;

/* On the wire: the five words above, little-endian, then the data. */
#define AGENT_HEADER_SIZE          20
#define AGENT_ENCODED_SIZE(length) (2 * (AGENT_HEADER_SIZE + (length)) + 2)

#define AGENT_END            0xc0
#define AGENT_ESCAPE         0xdb
#define AGENT_ESCAPED_END    0xdc
#define AGENT_ESCAPED_ESCAPE 0xdd

static inline uint8_t *agent_encode_byte(uint8_t *out, uint8_t byte)
{
    if (byte == AGENT_END || byte == AGENT_ESCAPE) {
        *out++ = AGENT_ESCAPE;
        byte = byte == AGENT_END ? AGENT_ESCAPED_END : AGENT_ESCAPED_ESCAPE;
    }
    *out++ = byte;
    return out;
}

/* WIRE has room for AGENT_ENCODED_SIZE. Returns how much of it was used. */
static inline size_t agent_encode(const AgentMessage *message, uint8_t *wire)
{
    const uint32_t words[] = { message->type, message->boot, message->channel,
                               message->value, message->length };
    const uint8_t *data = message->data;
    uint8_t *out = wire;

    *out++ = AGENT_END;
    for (size_t i = 0; i < AGENT_HEADER_SIZE; i++) {
        out = agent_encode_byte(out, words[i / 4] >> (i % 4 * 8));
    }
    for (size_t left = message->length; left; left--) {
        out = agent_encode_byte(out, *data++);
    }
    *out++ = AGENT_END;
    return out - wire;
}

/* Starts as all zeros. */
typedef struct AgentDecoder {
    bool in_frame, escaped;
    size_t size;
    uint8_t frame[AGENT_HEADER_SIZE + AGENT_MAX_DATA];
} AgentDecoder;

static inline bool agent_parse(const uint8_t *frame, size_t size,
                               AgentMessage *message)
{
    uint32_t words[AGENT_HEADER_SIZE / 4] = { 0 };

    if (size < AGENT_HEADER_SIZE) {
        return false;
    }
    for (size_t i = 0; i < AGENT_HEADER_SIZE; i++) {
        words[i / 4] |= (uint32_t)frame[i] << (i % 4 * 8);
    }
    *message = (AgentMessage){ words[0], words[1], words[2],
                               words[3], words[4], frame + AGENT_HEADER_SIZE };
    return message->length == size - AGENT_HEADER_SIZE;
}

/*
 * Advances *WIRE, at most to END, and returns true on completing a message.
 * Its data lasts until the next call.
 */
static inline bool agent_decode(AgentDecoder *decoder, const uint8_t **wire,
                                const uint8_t *end, AgentMessage *message)
{
    bool in_frame = decoder->in_frame, escaped = decoder->escaped;
    const uint8_t *in = *wire;
    size_t size = decoder->size;
    bool complete = false;

    while (in < end && !complete) {
        uint8_t byte = *in++;

        if (byte == AGENT_END) {
            complete = in_frame && agent_parse(decoder->frame, size, message);
            in_frame = true;
            escaped = false;
            size = 0;
        } else if (byte == AGENT_ESCAPE) {
            escaped = true;
        } else if (size == sizeof(decoder->frame)) {
            in_frame = false;
        } else {
            if (escaped) {
                byte = byte == AGENT_ESCAPED_END ? AGENT_END : AGENT_ESCAPE;
                escaped = false;
            }
            decoder->frame[size++] = byte;
        }
    }
    decoder->in_frame = in_frame;
    decoder->escaped = escaped;
    decoder->size = size;
    *wire = in;
    return complete;
}

#endif
