/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults that are aimed at packets, rather than spread over frames. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "backplane/random.h"
#include "hw/backplane/cable/internal.h"
#include "hw/backplane/common/vmstate.h"

/* One frame on its way through. */
typedef struct Pass {
    Cable *cable;
    WireShape shape;
    PortFrame frame; /* without its line code, in a copy that can be changed */
    uint8_t *data;
    bool was_coded;
    size_t sent;
    bool any_sent;
} Pass;

/* Frames pass one at a time, under the BQL, so all cables share these. */
static uint8_t plain_room[CABLE_MAX_PAYLOAD], coded_room[CABLE_MAX_PAYLOAD];

/* Sends what precedes END as a frame of its own. */
static void send_up_to(Pass *pass, size_t end, uint8_t flags)
{
    const PortFrame *whole = &pass->frame;
    PortFrame piece = *whole;

    piece.flags |= flags;
    piece.data = pass->data + pass->sent;
    piece.length = end - pass->sent;
    if (whole->length) {
        piece.content = (uint64_t)whole->content * piece.length / whole->length;
    }
    if (pass->was_coded) {
        pass->cable->port.client->splitter->encode(&pass->shape, &piece,
                                                   coded_room);
    }
    pass->sent = end;
    pass->any_sent = true;
    cable_send(pass->cable, &piece);
}

/* A lost frame is how a receiver learns that something is missing. */
static void drop(Pass *pass, const WirePlace *place)
{
    if (place->start > pass->sent) {
        send_up_to(pass, place->start, 0);
    }
    send_up_to(pass, place->end, CABLE_FLAG_LOST);
    pass->cable->counters.lost_frames++;
    pass->cable->aim.dropped++;
}

static void corrupt(Pass *pass, const WirePlace *place)
{
    CableAim *aim = &pass->cable->aim;
    /* From a copy, so that both kinds of fault pick the same packets. */
    uint64_t random = ~aim->trigger.random;
    size_t bit = bp_random(&random) % (8 * place->tail_length);

    pass->data[place->tail + bit / 8] ^= 1 << bit % 8;
    pass->cable->counters.flipped_bits++;
    aim->corrupted++;
}

static void consider(void *opaque, const WirePacket *packet,
                     const WirePlace *place)
{
    Pass *pass = opaque;
    CableAim *aim = &pass->cable->aim;

    if ((wire_types_of(packet) & BP_BIT64(aim->type)) &&
        (aim->drops || place->tail_length) && trigger_fires(&aim->trigger)) {
        (aim->drops ? drop : corrupt)(pass, place);
    }
}

void cable_aim_send(Cable *cable, const PortFrame *frame)
{
    static uint8_t scratch[CABLE_MAX_PAYLOAD];
    const Splitter *splitter = cable->port.client->splitter;
    Pass pass = { cable, cable_shape(cable), *frame, plain_room };

    pass.was_coded = splitter->decode &&
                     splitter->decode(&pass.shape, &pass.frame, plain_room);
    if (!pass.was_coded && frame->length) {
        memcpy(plain_room, frame->data, frame->length);
    }
    splitter->split(&(Split){ pass.shape, scratch, consider, &pass },
                    &pass.frame);
    if (pass.sent < pass.frame.length || !pass.any_sent) {
        send_up_to(&pass, pass.frame.length, 0);
    }
}

/* Until a device has the cable, a type of any fabric will do. */
static bool find_type(const Cable *cable, const char *name, uint8_t *type,
                      Error **errp)
{
    const PortClient *client = cable->port.client;
    g_autoptr(GString) known = g_string_new(NULL);

    for (unsigned i = 0; i < WIRE_TYPES; i++) {
        if (client &&
            !(client->splitter->fabrics & wire_type_names[i].fabrics)) {
            continue;
        }
        if (!strcmp(name, wire_type_names[i].name)) {
            *type = i;
            return true;
        }
        g_string_append_printf(known, "%s%s", known->len ? ", " : "",
                               wire_type_names[i].name);
    }
    error_setg(errp, "this link has no type of packet '%s', only %s", name,
               known->str);
    return false;
}

void cable_set_aim(Object *obj, const char *text, Error **errp)
{
    Cable *cable = CABLE(obj);
    CableAim aim = cable->aim;
    g_autofree char *what = NULL;
    g_autofree char *type = NULL;

    if (!trigger_parse(text, cable->line.seed, &aim.trigger, &what, &type,
                       errp) ||
        !find_type(cable, type ?: "packet", &aim.type, errp)) {
        return;
    }
    aim.drops = !g_strcmp0(what, "drop");
    if (what && !aim.drops && strcmp(what, "corrupt")) {
        error_setg(errp, "'aim' must start with corrupt or drop, not '%s'",
                   what);
        return;
    }
    cable->aim = aim;
}

char *cable_get_aim(Object *obj, Error **errp)
{
    const CableAim *aim = &CABLE(obj)->aim;
    g_autofree char *what =
        g_strdup_printf("%s,type=%s", aim->drops ? "drop" : "corrupt",
                        wire_type_names[aim->type].name);

    return trigger_format(&aim->trigger, what);
}

static bool aim_needed(void *opaque)
{
    const CableAim *aim = &CABLE(opaque)->aim;

    return trigger_is_armed(&aim->trigger) || aim->corrupted || aim->dropped;
}

static int aim_post_load(void *opaque, int version)
{
    return saved_state_verdict(opaque,
                               unless(CABLE(opaque)->aim.type < WIRE_TYPES,
                                      "the type that it aims at"));
}

const VMStateDescription vmstate_cable_aim = {
    .name = TYPE_CABLE "/aim",
    .needed = aim_needed,
    .post_load = aim_post_load,
    .fields =
        (const VMStateField[]){
            VMSTATE_STRUCT(aim.trigger, Cable, 0, vmstate_trigger, Trigger),
            VMSTATE_BOOL(aim.drops, Cable),
            VMSTATE_UINT8(aim.type, Cable),
            VMSTATE_UINT64(aim.corrupted, Cable),
            VMSTATE_UINT64(aim.dropped, Cable),
            VMSTATE_END_OF_LIST(),
        },
};
