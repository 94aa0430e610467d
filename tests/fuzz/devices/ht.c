/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ht-link, and the links of MLINK, which run over it or over a bare cable. */
#include "qemu/osdep.h"
#include "backplane/metro-wire.h"
#include "hw/backplane/ht/end.h"
#include "rig.h"

#define MLINK_BODY 64

static const Registers registers[] = {
    { HT_IRQ_STATUS, HT_REMOTE_STATUS / 4 + 2 },
    {},
};

static void start(FuzzCard *card)
{
    reg_write(card, HT_IRQ_ENABLE, UINT32_MAX);
}

static unsigned capability_of(FuzzCard *card)
{
    return pci_find_capability(card->pci, HT_CAP_ID);
}

/* Both ends must agree, or the link does not come back. */
static void retrain(FuzzCard *card, Input *in)
{
    static const unsigned widths[] = { 2, 4, 8, 16, 32 };
    unsigned width = ht_width_code(TAKE_FROM(in, widths));
    unsigned frequency = take_below(in, HT_FREQUENCY_CODES);

    for (unsigned i = 0; i < rig->cards->len; i++) {
        FuzzCard *end = rig->cards->pdata[i];
        unsigned at = capability_of(end);
        HtLayout layout;

        if (end->driver != &ht_driver) {
            continue;
        }
        layout = ht_layout(
            BP_GET(HT_COMMAND_TYPE, config_read(end, at + HT_CAP_COMMAND, 2)),
            !!(reg_read(end, HT_STATUS) & HT_STATUS_LINK));
        config_write(end, at + layout.config,
                     BP_PUT(HT_CONFIG_WIDTH_IN, width) |
                         BP_PUT(HT_CONFIG_WIDTH_OUT, width),
                     2);
        config_write(end, at + layout.frequency, frequency, 1);
    }
}

static void act(FuzzCard *card, Input *in)
{
    unsigned size = 1 << take_below(in, 3);
    unsigned offset = QEMU_ALIGN_DOWN(take_below(in, HT_SLAVE_SIZE + 4), size);
    uint32_t access = offset | BP_PUT(HT_REMOTE_SIZE, size);

    switch (take_below(in, 6)) {
    case 0:
        offset += capability_of(card);
        config_write(card, offset,
                     config_read(card, offset, size) ^ take_number(in), size);
        break;
    case 1:
        access |= HT_REMOTE_WRITE;
        reg_write(card, HT_REMOTE_DATA, take_number(in));
        /* fall through */
    case 2:
        bend_words(in, &access, sizeof(access));
        reg_write(card, HT_REMOTE_ACCESS, access);
        break;
    case 3:
        retrain(card, in);
        /* fall through */
    case 4:
        reg_write(card, HT_SIGNALS, take_below(in, 8));
        rig_run();
        reg_write(card, HT_SIGNALS, 0);
        rig_step(take_below(in, 4) * SCALE_MS);
        break;
    default:
        reg_write(card, HT_LOCK, take_below(in, 2));
    }
}

const Driver ht_driver = { "ht-link", registers, start, act };

/* NULL if an mlink is right on the cable. */
static HtEnd *end_on(Port *port)
{
    return strcmp(port->client->fabric, HT_FABRIC) ? NULL : port->opaque;
}

static bool is_up(Port *port)
{
    return end_on(port) ? end_on(port)->running : port->up;
}

static void forge_signal(Port *port, Input *in)
{
    HtSignal signal = end_on(port)->ours;
    uint8_t *bytes = (uint8_t *)&signal;

    do {
        uint8_t *byte = &bytes[take_below(in, sizeof(signal))];

        *byte += take_number(in);
    } while (take_one_in(in, 2));
    wire_send(port, (PortFrame){ HT_FRAME_SIGNAL, CABLE_FLAG_SIGNAL,
                                 .length = sizeof(signal), .data = &signal });
}

static void forge_config(Port *port, Input *in)
{
    HtConfigPacket packet = { take(in, 4) };
    PortFrame frame = { .length = sizeof(packet), .data = &packet };

    packet.data = take_number(in);
    frame.type = HT_FRAME_IDLE + take_below(in, 3);
    frame.tag = end_on(port)->remote.response_tag + take_below(in, 2);
    wire_send(port, frame);
}

static void forge_mlink(Port *port, Input *in)
{
    uint8_t data[METRO_MAX_STAGES + sizeof(MlinkMessage) + MLINK_BODY +
                 MLINK_CHECKSUM_SIZE] = {};
    unsigned lead = rig->switches->len ? take_below(in, METRO_MAX_STAGES) : 0;
    unsigned dwords = take_below(in, MLINK_BODY / MLINK_DWORD + 1);
    PortFrame frame = { .data = data };
    MlinkMessage message = {};

    take_bytes(in, data, lead);
    message.operation = BP_PUT(MLINK_OPERATION_OP, take_below(in, 5)) | dwords;
    message.operation |= BP_PUT(MLINK_OPERATION_DST, take_below(in, 4));
    message.source = take_below(in, 4);
    message.sequence = take_below(in, 4);
    bend_words(in, &message, sizeof(message));
    memcpy(data + lead, &message, sizeof(message));
    frame.type = (MLINK_FRAME_FIRST | MLINK_FRAME_LAST) ^ take_below(in, 64);
    frame.tag = take_number(in);
    frame.length = lead +
                   mlink_message_bytes(message.operation) % (MLINK_BODY + 1) +
                   (frame.type & MLINK_FRAME_FIRST ? sizeof(message) : 0) +
                   MLINK_CHECKSUM_SIZE;
    wire_send(port, frame);
}

static void forge(Port *port, Input *in)
{
    static void (*const forgers[])(Port * port, Input * in) = {
        forge_mlink,
        forge_mlink,
        forge_signal,
        forge_config,
    };

    (end_on(port) ? TAKE_FROM(in, forgers) : forge_mlink)(port, in);
}

static void mend(Port *port, PortFrame *frame, uint8_t *place, size_t span,
                 size_t length)
{
    frame->flags &= ~CABLE_FLAG_CHECKED;
}

const Fabric ht_fabric = { is_up, forge, mend };

#define CLIENTS " mlink,id=@m0,link0=@h0,node=0 mlink,id=@m1,link0=@h1,node=1"

static void act_on_link(Input *in)
{
    act(rig->cards->pdata[take_below(in, 2)], in);
}

const Target ht_link_target = {
    .name = "ht-link",
    .fabric = &ht_fabric,
    .act = act_on_link,
    .rigs =
        (const char *const[]){
            WIRE(0) "ht-link,id=@h0,cable=@a0 ht-link,id=@h1,cable=@b0" CLIENTS,
            WIRE(0) "ht-link,id=@h0,cable=@a0,width-in=32,width-out=32,"
                    "max-mhz=2600,wire-mhz=800,ctl-grace-ms=0 "
                    "ht-link,id=@h1,cable=@b0,form=slave,slave-link=1,"
                    "width-in=32,width-out=32,max-mhz=2600" CLIENTS,
            WIRE(0) "ht-link,id=@h0,cable=@a0,wire-width=4 "
                    "ht-link,id=@h1,cable=@b0,width-in=8,width-out=2 "
                    "mlink,id=@m0,link0=@h0",
            NULL,
        },
};
