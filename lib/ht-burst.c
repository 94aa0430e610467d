/* SPDX-License-Identifier: GPL-2.0-or-later */
/* HyperTransport's periodic CRC, and where it goes in the stream. */
#include "backplane/ht-wire.h"

#define POLYNOMIAL 0x04c11db7U
#define NOP        0x00

/* What three bits that leave the top of the register feed back into it. */
#define SHIFT(crc)    (((crc) << 1) ^ ((crc) >> 31) * POLYNOMIAL)
#define FEEDBACK(top) SHIFT(SHIFT(SHIFT((uint32_t)(top) << 29)))

uint32_t ht_crc_step(uint32_t crc, uint8_t cad, bool ctl)
{
    static const uint32_t feedback[8] = {
        FEEDBACK(0), FEEDBACK(1), FEEDBACK(2), FEEDBACK(3),
        FEEDBACK(4), FEEDBACK(5), FEEDBACK(6), FEEDBACK(7),
    };
    static const uint8_t reversed[8] = { 0, 4, 2, 6, 1, 5, 3, 7 };
    unsigned int input = cad | (unsigned int)ctl << 8;

    for (unsigned int bit = 0; bit < 9; bit += 3) {
        crc = (crc << 3 | reversed[(input >> bit) & 7]) ^ feedback[crc >> 29];
    }
    return crc;
}

size_t ht_burst_windows(const HtBurst *burst)
{
    size_t window = (size_t)HT_WINDOW_TIMES * burst->lanes;

    return burst->content ? (burst->content + window - 1) / window : 1;
}

size_t ht_burst_length(const HtBurst *burst)
{
    return (ht_burst_windows(burst) * (HT_WINDOW_TIMES + HT_CRC_TIMES) +
            HT_CRC_LAG) *
           burst->lanes;
}

/* Where a bit-time of a window starts in the stream, past the CRCs before it.
 */
static size_t stream_offset(const HtBurst *burst, size_t window, size_t time)
{
    size_t crcs = window && time < HT_CRC_LAG ? window - 1 : window;

    return (window * HT_WINDOW_TIMES + time + crcs * HT_CRC_TIMES) *
           burst->lanes;
}

size_t ht_burst_offset(const HtBurst *burst, size_t byte)
{
    size_t time = byte / burst->lanes;

    return stream_offset(burst, time / HT_WINDOW_TIMES,
                         time % HT_WINDOW_TIMES) +
           byte % burst->lanes;
}

static size_t crc_offset(const HtBurst *burst, size_t window)
{
    return stream_offset(burst, window + 1, HT_CRC_LAG - 1) + burst->lanes;
}

static size_t content_offset(const HtBurst *burst, size_t window, size_t time)
{
    return (window * HT_WINDOW_TIMES + time) * burst->lanes;
}

/* The value that the wire should carry for one lane of one window. */
static uint32_t window_crc(const HtBurst *burst, const uint8_t *stream,
                           size_t window, unsigned int lane)
{
    uint32_t crc = HT_CRC_START;

    for (size_t time = 0; time < HT_WINDOW_TIMES; time++) {
        bool padding = content_offset(burst, window, time) >= burst->content;

        crc =
            ht_crc_step(crc, stream[stream_offset(burst, window, time) + lane],
                        lane == 0 && (burst->control || padding));
    }
    return ~crc;
}

void ht_burst_encode(const HtBurst *burst, const uint8_t *content,
                     bool spoil_crcs, uint8_t *stream)
{
    size_t windows = ht_burst_windows(burst);

    for (size_t window = 0; window <= windows; window++) {
        size_t times = window < windows ? HT_WINDOW_TIMES : HT_CRC_LAG;

        for (size_t time = 0; time < times; time++) {
            uint8_t *to = stream + stream_offset(burst, window, time);
            size_t from = content_offset(burst, window, time);

            for (unsigned int lane = 0; lane < burst->lanes; lane++, from++) {
                to[lane] = from < burst->content ? content[from] : NOP;
            }
        }
    }
    for (size_t window = 0; window < windows; window++) {
        for (unsigned int lane = 0; lane < burst->lanes; lane++) {
            uint32_t crc = window_crc(burst, stream, window, lane);
            uint8_t *to = stream + crc_offset(burst, window) + lane;

            crc = spoil_crcs ? ~crc : crc;
            for (size_t time = 0; time < HT_CRC_TIMES; time++) {
                to[time * burst->lanes] = (uint8_t)(crc >> (8 * time));
            }
        }
    }
}

unsigned int ht_burst_decode(const HtBurst *burst, const uint8_t *stream,
                             uint8_t *content)
{
    unsigned int bad_lanes = 0;

    for (size_t window = 0; window < ht_burst_windows(burst); window++) {
        for (size_t time = 0; time < HT_WINDOW_TIMES; time++) {
            const uint8_t *from = stream + stream_offset(burst, window, time);
            size_t to = content_offset(burst, window, time);

            for (unsigned int lane = 0;
                 lane < burst->lanes && to < burst->content; lane++, to++) {
                content[to] = from[lane];
            }
        }
        for (unsigned int lane = 0; lane < burst->lanes; lane++) {
            const uint8_t *from = stream + crc_offset(burst, window) + lane;
            uint32_t sent = 0;

            for (size_t time = 0; time < HT_CRC_TIMES; time++) {
                sent |= (uint32_t)from[time * burst->lanes] << (8 * time);
            }
            if (sent != window_crc(burst, stream, window, lane)) {
                bad_lanes |= BP_BIT(lane);
            }
        }
    }
    return bad_lanes;
}
