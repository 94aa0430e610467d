/* SPDX-License-Identifier: GPL-2.0-or-later */
/* mlink, back to back and on a METRO network. */
#include "qemu/osdep.h"
#include "backplane/metro.h"
#include "hw/backplane/mlink/internal.h"
#include "rig.h"

#define OUT(reg)        (MLINK_UNIT(MLINK_NET_OUT_BOTH) + MLINK_##reg)
#define IN(net_in, reg) (MLINK_UNIT(MLINK_NET_IN_0 + (net_in)) + MLINK_##reg)

#define BUFFER_BYTES 0x400
#define TRIALS       3

static const Registers registers[] = {
    { MLINK_IRQ_STATUS, 9 },
    { MLINK_UNIT(0), MLINK_BUFFER_SIZE / 4 + 2, MLINK_UNITS + 1,
      MLINK_UNIT_SIZE },
    { OUT(CONFIGURATION), MLINK_REMOTE_WINDOW / 4 + 1 },
    { MLINK_WINDOW(0), 8, 2, MLINK_WINDOW_STRIDE *(MLINK_WINDOWS - 1) },
    {},
};

static void set_pointer(FuzzCard *card, unsigned offset, uint64_t address)
{
    reg_write(card, offset + MLINK_HIGH, address >> 32);
    reg_write(card, offset, address);
}

static void tap_walk(FuzzCard *card, const char *tms)
{
    for (; *tms; tms++) {
        reg_write(card, MLINK_TAP, BP_PUT(MLINK_TAP_TMS, *tms == '1'));
    }
}

static void tap_shift(FuzzCard *card, unsigned bits, uint64_t value)
{
    for (unsigned i = 0; i < bits; i++) {
        reg_write(card, MLINK_TAP,
                  BP_PUT(MLINK_TAP_TMS, i == bits - 1) | (value >> i & 1));
    }
    tap_walk(card, "10");
}

static void scan(FuzzCard *card, unsigned instruction, uint64_t value)
{
    tap_walk(card, "1111101100");
    tap_shift(card, MLINK_TAP_IR_BITS, instruction);
    tap_walk(card, "100");
    tap_shift(card, MLINK_SCAN_BITS, value);
}

static uint64_t usual_scan(FuzzCard *card)
{
    uint32_t network = reg_read(card, MLINK_NETWORK(0));

    return (network ? metro_scan(network) : 0) | MLINK_SCAN_ENABLE |
           BP_PUT(MLINK_SCAN_NODE, reg_read(card, MLINK_BOARD)) |
           BP_PUT(MLINK_SCAN_TRIALS, TRIALS);
}

static void start(FuzzCard *card)
{
    const Mlink *model = (Mlink *)card->pci;
    uint64_t usual = usual_scan(card);

    /* A scan is slow, and outlives a reset. */
    for (unsigned unit = 0; unit < MLINK_UNITS; unit++) {
        if (model->units[unit].scan != usual) {
            scan(card, MLINK_TAP_CONFIG(unit), usual);
        }
    }
    for (unsigned i = 0; i < 2 * MLINK_LINKS; i++) {
        reg_write(card, IN(i % MLINK_LINKS, BUFFER_SIZE), BUFFER_BYTES);
        set_pointer(card, IN(i % MLINK_LINKS, NEXT_QUEUE_PTR),
                    card->area + AREA_BUFFERS);
    }
    reg_write(card, OUT(ROUTE),
              MLINK_ROUTE_RANDOM |
                  metro_route(reg_read(card, MLINK_NETWORK(0))));
    set_pointer(card, OUT(OUT_BUF), card->area + AREA_BUFFERS);
    set_pointer(card, OUT(IN_BUF), card->area + AREA_BUFFERS);
    set_pointer(card, OUT(STATUS_PTR), card->area + AREA_RINGS);
    reg_write(card, OUT(CONFIGURATION),
              BP_PUT(MLINK_CONFIGURATION_OFFLOAD, MLINK_OFFLOAD_CHECKSUMS));
    set_pointer(card, MLINK_WINDOW(0), card->area + AREA_WINDOW);
    reg_write(card, MLINK_WINDOW(0) + MLINK_WINDOW_SIZE, WINDOW_SIZE);
    reg_write(card, MLINK_WINDOW(0) + MLINK_WINDOW_ACCESS,
              MLINK_ACCESS_READ | MLINK_ACCESS_WRITE);
    reg_write(card, MLINK_IRQ_ENABLE, UINT32_MAX);
}

static void launch(FuzzCard *card, Input *in)
{
    uint32_t operation = BP_PUT(MLINK_OPERATION_OP, take_below(in, 6));
    unsigned unit = MLINK_NET_OUT_BOTH;

    operation |= BP_PUT(MLINK_OPERATION_DST, take_below(in, 4));
    operation |= BP_PUT(MLINK_OPERATION_LEN, take_length(in, 64));
    bend_words(in, &operation, sizeof(operation));
    if (take_one_in(in, 4)) {
        unit = take_below(in, MLINK_LINKS);
    }
    reg_write(card, MLINK_UNIT(unit) + MLINK_OPERATION_STG, operation);
}

static void act(FuzzCard *card, Input *in)
{
    static const unsigned pointers[] = {
        OUT(IN_BUF),           OUT(OUT_BUF),          OUT(STATUS_PTR),
        IN(0, NEXT_QUEUE_PTR), IN(1, NEXT_QUEUE_PTR), MLINK_WINDOW(0),
    };
    unsigned choice = take_below(in, 8), which;

    if (choice < 5) {
        launch(card, in);
    } else if (choice < 7) {
        which = TAKE_FROM(in, pointers);
        set_pointer(card, which, take_address(in, card));
    } else {
        which = MLINK_TAP_CONFIG(0) ^ take_below(in, 16);
        scan(card, which, usual_scan(card) ^ BP_BIT64(take_below(in, 64)));
    }
}

const Driver mlink_driver = { "mlink", registers, start, act };

const Target mlink_target = {
    .name = "mlink",
    .fabric = &ht_fabric,
    .rigs =
        (const char *const[]){
            WIRE(0) WIRE(1) "mlink,id=@m0,link0=@a0,link1=@a1,node=0 "
                            "mlink,id=@m1,link0=@b0,link1=@b1,node=1",
            WIRE(0) "ht-link,id=@h0,cable=@a0 ht-link,id=@h1,cable=@b0 "
                    "mlink,id=@m0,link0=@h0,node=0 "
                    "mlink,id=@m1,link1=@h1,node=1",
            NULL,
        },
};

/* Nodes 0 and 1, the first with both of its links. */
#define NETWORK(properties)                                             \
    WIRE(0)                                                             \
    WIRE(1)                                                             \
    WIRE(2)                                                             \
    "metro,id=@net,port0=@b0,port1=@b1,port2=@b2," properties           \
    " ht-link,id=@h0,cable=@a0 ht-link,id=@h1,cable=@a1"                \
    " ht-link,id=@h2,cable=@a2 mlink,id=@m0,link0=@h0,link1=@h1,node=0" \
    " mlink,id=@m1,link0=@h2,node=1"

static void launch_from_any(Input *in)
{
    unsigned last = rig->cards->len - 1;

    launch(rig->cards->pdata[last - take_below(in, 2)], in);
}

const Target metro_target = {
    .name = "metro",
    .fabric = &ht_fabric,
    .act = launch_from_any,
    .rigs =
        (const char *const[]){
            NETWORK("nodes=4"),
            NETWORK("nodes=8,cascade=on,back-drop=off,turn-delay=3"),
            NETWORK("nodes=16,swallow=off,routing-words=2"),
            NULL,
        },
};
