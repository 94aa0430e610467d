/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small driver for asi-endpoint, and ways to cable it. */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "asi-card.h"

#define DESCRIPTOR_SIZE sizeof(AsiSendDescriptor)
#define RING_BYTES      (ASI_CARD_RING * DESCRIPTOR_SIZE)

#define SEND_RING_AT(class)    (1 * MiB + (class) * RING_BYTES)
#define RECEIVE_RING_AT(queue) SEND_RING_AT(ASI_CLASSES + (queue))
#define BUFFERS_AT(queue)      (16 * MiB * (1 + (queue)))

uint32_t asi_card_read(AsiCard *card, unsigned offset)
{
    return card_read(card->card, offset);
}

void asi_card_write(AsiCard *card, unsigned offset, uint32_t value)
{
    card_write(card->card, offset, value);
}

uint32_t asi_card_get(AsiCard *card, unsigned space_offset)
{
    return asi_card_read(card, ASI_LOCAL_SPACE + space_offset);
}

void asi_card_set(AsiCard *card, unsigned space_offset, uint32_t value)
{
    asi_card_write(card, ASI_LOCAL_SPACE + space_offset, value);
}

static void write_address(AsiCard *card, unsigned offset, uint64_t address)
{
    asi_card_write(card, offset, address);
    asi_card_write(card, offset + ASI_HIGH, address >> 32);
}

void asi_card_route(AsiCard *card, uint8_t node, AsiPath path)
{
    asi_card_set(card, ASI_ROUTE(node) + ASI_ROUTE_POOL, path.pool);
    asi_card_set(card, ASI_ROUTE(node) + ASI_ROUTE_WAY,
                 ASI_WAY_VALID | path.bits);
}

void asi_card_open_window(AsiCard *card, unsigned window, uint64_t base,
                          uint32_t size, uint32_t access)
{
    asi_card_write(card, ASI_WINDOW(window) + ASI_WINDOW_ACCESS, 0);
    write_address(card, ASI_WINDOW(window) + ASI_WINDOW_BASE, base);
    asi_card_write(card, ASI_WINDOW(window) + ASI_WINDOW_SIZE, size);
    asi_card_write(card, ASI_WINDOW(window) + ASI_WINDOW_ACCESS, access);
}

void asi_card_move_ring(AsiCard *card, unsigned ring, uint64_t base,
                        uint32_t size)
{
    asi_card_write(card, ring + ASI_RING_SIZE, 0);
    write_address(card, ring + ASI_RING_BASE, base);
    asi_card_write(card, ring + ASI_RING_SIZE, size);
}

void asi_card_set_up(AsiCard *card)
{
    unsigned slot = card->card ? card->card->pci->devfn >> 3 : SLOT_ASI;

    *card = (AsiCard){ card->vm, card_open(card->vm, slot), card->node };
    for (unsigned i = 0; i < ASI_CLASSES; i++) {
        asi_card_move_ring(card, ASI_SEND_RING(i), SEND_RING_AT(i),
                           ASI_CARD_RING);
    }
    for (unsigned i = 0; i < ASI_QUEUES; i++) {
        asi_card_move_ring(card, ASI_RECEIVE_RING(i), RECEIVE_RING_AT(i),
                           ASI_CARD_RING);
    }
    asi_card_open_window(card, 0, ASI_WINDOW_AREA, ASI_AREA_SIZE,
                         ASI_ALLOW_LOAD | ASI_ALLOW_STORE);
}

AsiCard *asi_card_start(uint8_t node, bool listens, const char *socket,
                        const char *more)
{
    AsiCard *card = lab_keep(g_new0(AsiCard, 1));

    card->node = node;
    card->vm = vm_start(
        "-device 'cable,id=c0,%s=unix:%s' "
        "-device asi-endpoint,id=as0,cable=c0,node=%u,addr=%u%s",
        listens ? "listen" : "connect", lab_path(socket), node, SLOT_ASI, more);
    asi_card_set_up(card);
    return card;
}

bool asi_card_is_up(AsiCard *card)
{
    return asi_card_get(card, ASI_PORT(0) + ASI_PORT_STATE) & ASI_STATE_UP;
}

static AsiSendDescriptor describe(enum AsiOperation operation, uint8_t target,
                                  uint32_t length, uint32_t flags)
{
    return (AsiSendDescriptor){
        .address = operation == ASI_SEND_LOAD ? ASI_IN_AREA : ASI_OUT_AREA,
        .length = length,
        .control = operation | BP_PUT(ASI_SEND_TARGET, target) | flags,
    };
}

AsiSendDescriptor asi_frame_to(uint8_t target, uint32_t length, uint32_t flags)
{
    return describe(ASI_SEND_ETHERNET, target, length, flags);
}

AsiSendDescriptor asi_message_to(uint8_t target, uint32_t length,
                                 uint32_t flags)
{
    return describe(ASI_SEND_MESSAGE, target, length,
                    flags | BP_PUT(ASI_SEND_PI, ASI_CARD_PI));
}

AsiSendDescriptor asi_load_from(uint8_t target, uint32_t length, uint32_t flags)
{
    return describe(ASI_SEND_LOAD, target, length, flags);
}

AsiSendDescriptor asi_store_to(uint8_t target, uint32_t length, uint32_t flags)
{
    return describe(ASI_SEND_STORE, target, length, flags);
}

AsiSendDescriptor asi_card_packet(AsiCard *card, AsiHeader header,
                                  const void *payload, size_t size)
{
    g_autofree uint8_t *packet = g_malloc(ASI_HEADER_SIZE + size);

    asi_header_pack(&header, packet);
    memcpy(packet + ASI_HEADER_SIZE, payload, size);
    qtest_bufwrite(card->vm->qts, ASI_OUT_AREA, packet, ASI_HEADER_SIZE + size);
    return describe(ASI_SEND_PACKET, 0, ASI_HEADER_SIZE + size, 0);
}

static uint64_t slot_of(uint64_t ring, uint32_t number)
{
    return ring + number % ASI_CARD_RING * DESCRIPTOR_SIZE;
}

uint32_t asi_card_post_many(AsiCard *card, unsigned class, AsiSendDescriptor d,
                            unsigned count)
{
    AsiSendDescriptor stored = {
        cpu_to_le64(d.address), cpu_to_le32(d.length), cpu_to_le32(d.control),
        cpu_to_le32(d.offset),  cpu_to_le32(d.pool),   cpu_to_le32(d.way),
        cpu_to_le32(d.status),
    };

    while (count--) {
        qtest_bufwrite(card->vm->qts,
                       slot_of(SEND_RING_AT(class), card->posted[class]++),
                       &stored, sizeof(stored));
    }
    asi_card_write(card, ASI_SEND_RING(class) + ASI_RING_TAIL,
                   card->posted[class]);
    return card->posted[class] - 1;
}

uint32_t asi_card_post(AsiCard *card, unsigned class, AsiSendDescriptor d)
{
    return asi_card_post_many(card, class, d, 1);
}

enum AsiStatus asi_card_status(AsiCard *card, unsigned class, uint32_t number)
{
    return qtest_readl(card->vm->qts, slot_of(SEND_RING_AT(class), number) +
                                          offsetof(AsiSendDescriptor, status));
}

enum AsiStatus asi_card_await(AsiCard *card, unsigned class, uint32_t number)
{
    enum AsiStatus status;

    AWAIT_STILL((status = asi_card_status(card, class, number)));
    return status;
}

enum AsiStatus asi_card_try(AsiCard *card, unsigned class, AsiSendDescriptor d)
{
    return asi_card_await(card, class, asi_card_post(card, class, d));
}

void asi_card_give_buffer(AsiCard *card, enum AsiQueue queue, uint64_t address,
                          uint32_t room)
{
    AsiReceiveDescriptor d = { cpu_to_le64(address), cpu_to_le32(room) };

    qtest_bufwrite(card->vm->qts,
                   slot_of(RECEIVE_RING_AT(queue), card->given[queue]++), &d,
                   sizeof(d));
    asi_card_write(card, ASI_RECEIVE_RING(queue) + ASI_RING_TAIL,
                   card->given[queue]);
}

void asi_card_give(AsiCard *card, enum AsiQueue queue, unsigned count)
{
    while (count--) {
        asi_card_give_buffer(card, queue,
                             BUFFERS_AT(queue) + card->given[queue] %
                                                     ASI_CARD_RING *
                                                     ASI_MAX_MESSAGE,
                             ASI_MAX_MESSAGE);
    }
}

unsigned asi_card_arrivals(AsiCard *card, enum AsiQueue queue)
{
    return asi_card_read(card, ASI_RECEIVE_RING(queue) + ASI_RING_HEAD) -
           card->taken[queue];
}

AsiDelivery asi_card_take(AsiCard *card, enum AsiQueue queue)
{
    AsiReceiveDescriptor d;
    AsiHeader header;

    AWAIT_STILL(asi_card_arrivals(card, queue));
    qtest_bufread(card->vm->qts,
                  slot_of(RECEIVE_RING_AT(queue), card->taken[queue]++), &d,
                  sizeof(d));
    g_assert_true(asi_header_unpack(d.header, &header));
    return (AsiDelivery){ header, le64_to_cpu(d.address), le32_to_cpu(d.length),
                          le32_to_cpu(d.source), le32_to_cpu(d.status) };
}

AsiDelivery asi_card_expect(AsiCard *card, enum AsiQueue queue, size_t length,
                            uint64_t seed)
{
    AsiDelivery arrival = asi_card_take(card, queue);

    assert_status(arrival.status, ASI_DONE);
    g_assert_cmpuint(arrival.length, ==, length);
    vm_assert_filled(card->vm, arrival.address, length, seed);
    return arrival;
}

void asi_pair_join(AsiPair pair, uint32_t mps)
{
    AWAIT_STILL(asi_card_is_up(pair.a) && asi_card_is_up(pair.b));
    asi_card_route(pair.a, ASI_NODE_B, (AsiPath){});
    asi_card_route(pair.b, ASI_NODE_A, (AsiPath){});
    asi_card_set(pair.a, ASI_FABRIC_MPS, mps);
    asi_card_set(pair.b, ASI_FABRIC_MPS, mps);
}

AsiPair asi_pair_start(const char *more_a, const char *more_b)
{
    AsiPair pair;

    pair.a = asi_card_start(ASI_NODE_A, true, "c", more_a);
    pair.b = asi_card_start(ASI_NODE_B, false, "c", more_b);
    asi_pair_join(pair, ASI_MAX_MPS);
    return pair;
}

static void claim_star(AsiCard *manager)
{
    uint8_t words[ASI_CLAIM_WORDS * ASI_WORD] = {};
    AsiHeader header = { .group = ASI_BROADCAST,
                         .pi = ASI_PI_DISCOVERY,
                         .traffic_class = ASI_MANAGEMENT_CLASS };

    asi_set_word(words, ASI_CLAIM_RANK, 1);
    asi_set_word(words, ASI_CLAIM_EPOCH, 1);
    asi_set_word(words, ASI_CLAIM_EUI, asi_card_get(manager, ASI_EUI));
    asi_set_word(words, ASI_CLAIM_EUI + 1,
                 asi_card_get(manager, ASI_EUI + ASI_WORD));
    asi_card_send(manager, ASI_MANAGEMENT_CLASS,
                  asi_card_packet(manager, header, words, sizeof(words)));
}

void asi_star_configure(AsiStar *star, unsigned offset, uint32_t value)
{
    AsiCard *manager = star->cards[0];
    uint8_t words[(ASI_CONFIG_WORDS + 1) * ASI_WORD];
    AsiHeader header =
        asi_header_along((AsiPath){}, ASI_PI_CONFIG, ASI_MANAGEMENT_CLASS);
    AsiDelivery arrival;

    asi_set_word(words, ASI_CONFIG_COMMAND,
                 ASI_CONFIG_WRITE | BP_PUT(ASI_CONFIG_COUNT, 1));
    asi_set_word(words, ASI_CONFIG_OFFSET, offset);
    asi_set_word(words, ASI_CONFIG_EUI, asi_card_get(manager, ASI_EUI));
    asi_set_word(words, ASI_CONFIG_EUI + 1,
                 asi_card_get(manager, ASI_EUI + ASI_WORD));
    asi_set_word(words, ASI_CONFIG_WORDS, value);
    asi_card_send(manager, ASI_MANAGEMENT_CLASS,
                  asi_card_packet(manager, header, words, sizeof(words)));
    do {
        arrival = asi_card_take(manager, ASI_QUEUE_FABRIC);
    } while (arrival.header.pi != ASI_PI_CONFIG);
    qtest_bufread(manager->vm->qts, arrival.address, words, ASI_WORD);
    g_assert_cmpuint(BP_GET(ASI_CONFIG_STATUS, asi_word(words, 0)), ==,
                     ASI_CONFIG_DONE);
}

static void join_star(AsiCard *card, unsigned nodes)
{
    for (unsigned far = 0; far < nodes; far++) {
        AsiPath path = {};

        if (asi_path_extend(&path, ASI_STAR_PORTS, card->node, far)) {
            asi_card_route(card, far, path);
        }
    }
    asi_card_set(card, ASI_FABRIC_MPS, ASI_MAX_MPS);
}

AsiStar asi_star_start(unsigned nodes)
{
    const char *cables = "", *ports = "";
    AsiStar star = {};

    for (unsigned i = 0; i < nodes; i++) {
        cables = lab_printf("%s -device 'cable,id=c%u,listen=unix:%s%u'",
                            cables, i, lab_path("c"), i);
        ports = lab_printf("%s,port%u=c%u", ports, i, i);
    }
    star.hub = vm_start_bare("%s -device asi-switch,id=s0,ports=%u%s", cables,
                             ASI_STAR_PORTS, ports);
    for (unsigned i = 0; i < nodes; i++) {
        star.cards[i] = asi_card_start(i, false, lab_printf("c%u", i), "");
        join_star(star.cards[i], nodes);
        AWAIT_STILL(asi_card_is_up(star.cards[i]) &&
                    vm_get(star.hub, "s0", lab_printf("port%u-up", i)));
    }
    asi_card_give(star.cards[0], ASI_QUEUE_FABRIC, 32);
    claim_star(star.cards[0]);
    asi_star_configure(&star, ASI_FABRIC_MPS, ASI_MAX_MPS);
    return star;
}
