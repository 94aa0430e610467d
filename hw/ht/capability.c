/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The HyperTransport capability: access rules, reset rules and errors. */
#include "qemu/osdep.h"
#include "qemu/range.h"
#include "hw/backplane/ht/internal.h"

#define CRC_ERRORS_AND_FAILURE (HT_CONTROL_CRC_ERROR | HT_CONTROL_LINK_FAILURE)
#define WIDTHS                 (HT_CONFIG_WIDTH_IN | HT_CONFIG_WIDTH_OUT)
#define LINK_ERRORS                                              \
    (HT_FREQUENCY_PROTOCOL_ERROR | HT_FREQUENCY_OVERFLOW_ERROR | \
     HT_FREQUENCY_EOC_ERROR)
#define CLOCK_SETTINGS (HT_FREQUENCY_CODE | HT_FREQUENCY_LONG_CTL)

/* Masks over the 16 bits at an offset. A bit in none of them never changes. */
typedef struct Rule {
    uint8_t offset;
    uint16_t writable;
    uint16_t one_clears;
    uint16_t one_sets;
    uint16_t hardware;  /* read-only, but not constant */
    uint16_t cold_only; /* survives a warm reset */
    uint16_t initial;
} Rule;

typedef struct Rules {
    Rule of[8];
} Rules;

static Rule command_rule(bool host)
{
    if (host) {
        return (Rule){
            .offset = HT_CAP_COMMAND,
            .writable = HT_HOST_WARM_RESET | HT_HOST_DEVICE_NUMBER |
                        HT_HOST_HIDE | HT_COMMAND_DROP_UNINITIALIZED,
            .one_clears = HT_HOST_INBOUND_EOC,
            .hardware = HT_HOST_DOUBLE_ENDED,
            .cold_only = HT_HOST_INBOUND_EOC,
            .initial = HT_HOST_WARM_RESET,
        };
    }
    return (Rule){
        .offset = HT_CAP_COMMAND,
        .writable = HT_SLAVE_BASE_UNIT_ID | HT_SLAVE_DEFAULT_DIRECTION |
                    HT_COMMAND_DROP_UNINITIALIZED,
        .hardware = HT_SLAVE_MASTER_HOST,
    };
}

static Rules rules_of(const HtEnd *end)
{
    const HtLayout *at = &end->layout;
    uint16_t bus_number = end->config.host ? 0 : UINT8_MAX;

    return (Rules){ {
        command_rule(end->config.host),
        {
            .offset = at->control,
            .writable = HT_CONTROL_CRC_FLOOD | HT_CONTROL_CRC_FORCE_ERROR |
                        HT_CONTROL_TRANSMITTER_OFF | HT_CONTROL_TRISTATE |
                        HT_CONTROL_EXTENDED_CTL,
            .one_clears = CRC_ERRORS_AND_FAILURE,
            .one_sets = HT_CONTROL_END_OF_CHAIN,
            .hardware = HT_CONTROL_INIT_COMPLETE,
            .cold_only = CRC_ERRORS_AND_FAILURE,
        },
        {
            .offset = at->config,
            .writable = WIDTHS,
            .cold_only = WIDTHS,
            .initial = WIDTHS,
        },
        {
            .offset = at->frequency,
            .writable = CLOCK_SETTINGS,
            .one_clears = LINK_ERRORS,
            .cold_only = CLOCK_SETTINGS | LINK_ERRORS,
        },
        { .offset = at->feature, .writable = HT_FEATURE_NO_UNITID_REORDER },
        {
            .offset = at->scratchpad,
            .writable = UINT16_MAX,
            .cold_only = UINT16_MAX,
        },
        {
            .offset = at->error_handling,
            .writable = HT_ERROR_FLOOD_PROTOCOL | HT_ERROR_FLOOD_OVERFLOW |
                        HT_ERROR_FATAL_ENABLE | HT_ERROR_NONFATAL_ENABLE,
            .one_clears = HT_ERROR_RESPONSE,
            .hardware = HT_ERROR_CHAIN_FAIL,
            .cold_only = HT_ERROR_RESPONSE,
        },
        {
            .offset = HT_SLAVE_BUS_NUMBER,
            .writable = bus_number,
            .cold_only = bus_number,
        },
    } };
}

static uint16_t supported_frequencies(const HtEnd *end)
{
    uint16_t mask = 0;

    for (unsigned code = 0; code < HT_FREQUENCY_CODES; code++) {
        if (ht_frequency_mhz(code) <= end->config.max_mhz) {
            mask |= BP_BIT(code);
        }
    }
    return mask;
}

void ht_capability_power_on(HtEnd *end)
{
    const HtEndConfig *config = &end->config;
    const HtLayout *at = &end->layout;

    end->capability[0] = HT_CAP_ID;
    ht_set(
        end, at->config,
        BP_PUT(HT_CONFIG_MAX_WIDTH_IN, ht_width_code(config->width_in)) |
            BP_PUT(HT_CONFIG_MAX_WIDTH_OUT, ht_width_code(config->width_out)));
    ht_set(end, at->revision, HT_REVISION_1_05);
    ht_set(end, at->frequency_cap, supported_frequencies(end));
    ht_set(end, at->feature, HT_FEATURE_LDTSTOP);

    if (config->host) {
        ht_set(end, HT_CAP_COMMAND, BP_PUT(HT_COMMAND_TYPE, HT_TYPE_HOST));
        ht_set(end, at->feature,
               HT_FEATURE_EXTENDED_SET | HT_FEATURE_UPSTREAM_CONFIG);
    } else {
        HtLayout absent = ht_layout(false, !config->link);

        ht_set(end, HT_CAP_COMMAND, BP_PUT(HT_SLAVE_UNIT_COUNT, 1));
        ht_set(end, absent.control,
               HT_CONTROL_LINK_FAILURE | HT_CONTROL_END_OF_CHAIN |
                   HT_CONTROL_TRANSMITTER_OFF);
        ht_set(end, absent.config, WIDTHS);
    }
}

void ht_capability_reset(HtEnd *end, bool cold)
{
    Rules rules = rules_of(end);

    for (const Rule *r = rules.of; r < rules.of + ARRAY_SIZE(rules.of); r++) {
        uint16_t all = r->writable | r->one_clears | r->one_sets | r->hardware;

        ht_put(end, r->offset, cold ? all : all & ~r->cold_only, r->initial);
    }
}

uint32_t ht_capability_read(const HtEnd *end, unsigned offset, unsigned size,
                            bool through_link)
{
    uint32_t value = 0;

    for (unsigned i = 0; i < size && offset + i < end->layout.size; i++) {
        uint32_t byte = end->capability[offset + i];

        if (through_link && end->config.host && offset + i == HT_CAP_COMMAND) {
            byte |= HT_HOST_CHAIN_SIDE;
        }
        value |= byte << (8 * i);
    }
    return value;
}

static void check_width(HtEnd *end, uint16_t field, uint16_t before,
                        unsigned most, const char *direction)
{
    unsigned code = BP_GET(field, ht_get(end, end->layout.config));
    unsigned bits = ht_width_bits(code);

    if (code != BP_GET(field, before) && (!bits || bits > most)) {
        guest_error(end->device, "Link Config",
                    "width code %u is not one that the %u-bit %s has; ignored",
                    code, most, direction);
        ht_put(end, end->layout.config, field, before);
    }
}

static void check_frequency(HtEnd *end, uint16_t before)
{
    unsigned code = ht_get(end, end->layout.frequency) & HT_FREQUENCY_CODE;

    if (!(supported_frequencies(end) & BP_BIT(code))) {
        guest_error(end->device, "Link Frequency",
                    "code %u is not in Frequency Capability; ignored", code);
        ht_put(end, end->layout.frequency, HT_FREQUENCY_CODE, before);
    }
}

static void write_byte(HtEnd *end, unsigned offset, uint8_t byte)
{
    Rules rules = rules_of(end);

    for (const Rule *r = rules.of; r < rules.of + ARRAY_SIZE(rules.of); r++) {
        if (offset == r->offset || offset == r->offset + 1U) {
            unsigned shift = 8 * (offset - r->offset);
            uint16_t value = byte << shift;

            ht_put(end, r->offset, r->writable & UINT8_MAX << shift, value);
            ht_put(end, r->offset, r->one_clears & value, 0);
            ht_set(end, r->offset, r->one_sets & value);
        }
    }
}

void ht_capability_write(HtEnd *end, unsigned offset, unsigned size,
                         uint32_t value, bool through_link)
{
    uint16_t widths = ht_get(end, end->layout.config);
    uint16_t frequency = ht_get(end, end->layout.frequency);

    for (unsigned i = 0; i < size; i++) {
        write_byte(end, offset + i, value >> (8 * i));
    }
    check_width(end, HT_CONFIG_WIDTH_IN, widths, end->config.width_in,
                "receiver");
    check_width(end, HT_CONFIG_WIDTH_OUT, widths, end->config.width_out,
                "transmitter");
    check_frequency(end, frequency);

    if (through_link && !end->config.host &&
        ranges_overlap(offset, size, HT_CAP_COMMAND, 2)) {
        ht_put(end, HT_CAP_COMMAND, HT_SLAVE_MASTER_HOST,
               end->config.link ? HT_SLAVE_MASTER_HOST : 0);
    }
    ht_update(end);
}

uint32_t ht_end_read(const HtEnd *end, unsigned offset, unsigned size)
{
    return ht_capability_read(end, offset, size, false);
}

void ht_end_write(HtEnd *end, unsigned offset, unsigned size, uint32_t value)
{
    ht_capability_write(end, offset, size, value, false);
}

/* Where an error is logged, and the bit that lets it flood the link. */
typedef struct ErrorBits {
    uint8_t offset;
    uint16_t mask;
    uint8_t flood_offset;
    uint16_t flood_enable;
} ErrorBits;

static ErrorBits error_bits(const HtEnd *end, enum HtErrorKind kind)
{
    const HtLayout *at = &end->layout;
    const ErrorBits bits[] = {
        [HT_KIND_PROTOCOL] = { at->frequency, HT_FREQUENCY_PROTOCOL_ERROR,
                               at->error_handling, HT_ERROR_FLOOD_PROTOCOL },
        [HT_KIND_OVERFLOW] = { at->frequency, HT_FREQUENCY_OVERFLOW_ERROR,
                               at->error_handling, HT_ERROR_FLOOD_OVERFLOW },
        [HT_KIND_END_OF_CHAIN] = { at->frequency, HT_FREQUENCY_EOC_ERROR },
        [HT_KIND_RESPONSE] = { at->error_handling, HT_ERROR_RESPONSE },
        [HT_KIND_CRC] = { at->control, HT_CONTROL_CRC_ERROR, at->control,
                          HT_CONTROL_CRC_FLOOD },
        [HT_KIND_SYSTEM] = { at->error_handling, HT_ERROR_CHAIN_FAIL },
    };

    return bits[kind];
}

void ht_report_error(HtEnd *end, enum HtErrorKind kind, unsigned lanes)
{
    ErrorBits bits = error_bits(end, kind);

    ht_set(end, bits.offset,
           kind == HT_KIND_CRC ? BP_PUT(HT_CONTROL_CRC_ERROR, lanes)
                               : bits.mask);
    end->counts.errors++;
    ht_count(end, PMON_EVENT_ERRORS, BP_BIT(kind), 1);
    if ((ht_get(end, bits.flood_offset) & bits.flood_enable) &&
        end->owner->may_flood(end)) {
        ht_training_flood(end, true);
    }
}

uint32_t ht_end_irq_levels(const HtEnd *end)
{
    uint16_t enables = ht_get(end, end->layout.error_handling);
    unsigned logged = 0;

    for (int kind = HT_KIND_PROTOCOL; kind <= HT_KIND_SYSTEM; kind++) {
        ErrorBits bits = error_bits(end, kind);

        logged |= ht_get(end, bits.offset) & bits.mask ? BP_BIT(kind) : 0;
    }
    return (logged & BP_GET(HT_ERROR_FATAL_ENABLE, enables) ? HT_IRQ_FATAL
                                                            : 0) |
           (logged & BP_GET(HT_ERROR_NONFATAL_ENABLE, enables) ? HT_IRQ_NONFATAL
                                                               : 0);
}
