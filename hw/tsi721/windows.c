/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Windows: inbound ones open memory to the fabric, and outbound ones turn a
 * CPU's loads and stores into requests.
 */
#include "qemu/osdep.h"
#include "hw/backplane/tsi721/internal.h"

#define REGISTER_SIZE 4

static uint64_t size_of(uint32_t size_register, uint64_t least)
{
    return least << BP_GET(TSI721_WINDOW_ORDER, size_register);
}

/* The first of the windows that holds ADDRESS, and where in it. */
static const Tsi721Window *find(const Tsi721Window *windows, uint64_t least,
                                uint64_t address, uint64_t *offset)
{
    for (unsigned i = 0; i < TSI721_WINDOWS; i++) {
        const Tsi721Window *window = &windows[i];

        *offset = address - ROUND_DOWN(tsi721_address(window->base), least);
        if (window->base.low & TSI721_WINDOW_ENABLE &&
            *offset < size_of(window->size, least)) {
            return window;
        }
    }
    return NULL;
}

/* Inbound. */

static unsigned refuse(Tsi721 *s, const SrioPacket *request)
{
    srio_logical_error(&s->srio, SRIO_LOGICAL_ILLEGAL_DECODE, request);
    return SRIO_STATUS_ERROR;
}

/* Reads into DATA, or with none writes the request's. */
static unsigned transfer(Tsi721 *s, const SrioPacket *request,
                         SrioExtent extent, uint8_t *data)
{
    unsigned bits = srio_address_bits(&s->srio);
    uint64_t offset, address;
    const Tsi721Window *window =
        find(s->e.inbound, TSI721_INBOUND_LEAST,
             srio_address(request, bits) + extent.lane, &offset);

    if (!window || (bits > 64 && request->xamsbs) ||
        extent.bytes > size_of(window->size, TSI721_INBOUND_LEAST) - offset) {
        return refuse(s, request);
    }
    address = tsi721_address(window->target) + offset;
    if (data ? tsi721_read_memory(s, address, data + extent.lane, extent.bytes)
             : tsi721_write_memory(s, address, request->data + extent.lane,
                                   extent.bytes)) {
        return SRIO_STATUS_DONE;
    }
    /* A driver that has shut down leaves its windows, but stops all DMA. */
    if (pci_get_word(s->parent_obj.config + PCI_COMMAND) & PCI_COMMAND_MASTER) {
        tsi721_blame_memory(s,
                            register_name("%s%td", tsi721_inbound_block.name,
                                          window - s->e.inbound)
                                .text,
                            "the target", address);
    }
    return refuse(s, request);
}

unsigned tsi721_take_read(Tsi721 *s, const SrioPacket *request,
                          SrioPacket *response)
{
    SrioExtent extent = srio_extent(request, false);
    unsigned status = transfer(s, request, extent, response->data);

    if (status == SRIO_STATUS_DONE) {
        response->ttype = SRIO_RESPONSE_DATA;
        response->length = MAX(extent.bytes, SRIO_DWORD);
    }
    return status;
}

unsigned tsi721_take_write(Tsi721 *s, const SrioPacket *request)
{
    SrioExtent extent = srio_written_extent(request);

    return extent.bytes ? transfer(s, request, extent, NULL)
                        : refuse(s, request);
}

/* Outbound. */

static RegisterName name_of(DeviceState *dev, hwaddr address)
{
    uint64_t offset;
    const Tsi721Window *windows = TSI721(dev)->e.outbound;
    const Tsi721Window *window =
        find(windows, TSI721_OUTBOUND_LEAST, address, &offset);

    return window ? register_name("%s%td[0x%" PRIx64 "]",
                                  tsi721_outbound_block.name, window - windows,
                                  offset)
                  : register_name("%s[0x%" HWADDR_PRIx "]",
                                  tsi721_outbound_block.name, address);
}

static const char *aim_in_zone(Tsi721 *s, const Tsi721Zone *zone,
                               uint64_t offset, unsigned size, bool store,
                               SrioPacket *packet)
{
    unsigned bits = srio_address_bits(&s->srio);
    unsigned kind = store ? BP_GET(TSI721_ZONE_STORES, zone->low)
                          : BP_GET(TSI721_ZONE_LOADS, zone->low);
    uint64_t address =
        ((uint64_t)zone->high << 32 | (zone->low & TSI721_ZONE_ADDRESS)) +
        offset;

    *packet = tsi721_packet_to(s, BP_GET(TSI721_ROUTE_TT, zone->route),
                               BP_GET(TSI721_ROUTE_ID, zone->route));
    packet->crf =
        !!(zone->low & (store ? TSI721_ZONE_STORE_CRF : TSI721_ZONE_LOAD_CRF));
    packet->xamsbs = BP_GET(TSI721_ROUTE_ADDRESS, zone->route);
    if (packet->tt > SRIO_TT_16) {
        return "its zone asks for ids of neither 8 nor 16 bits";
    }
    if (kind == TSI721_ZONE_MAINTENANCE) {
        srio_aim_at_register(packet, address & TSI721_MAINTENANCE_OFFSET, store,
                             0);
        packet->hop_count = BP_GET(TSI721_ROUTE_HOPS, zone->route);
        return size == REGISTER_SIZE ? NULL : "maintenance takes 32 bits";
    }
    if (kind != TSI721_ZONE_MEMORY &&
        (!store || kind != TSI721_ZONE_NWRITE_R)) {
        return "its zone has no request type for this access";
    }
    if (bits < 64 && (packet->xamsbs || address >> bits)) {
        return "its zone lies past the end of the RapidIO address space";
    }
    srio_aim(packet, bits, address, size, store);
    packet->ftype = store ? SRIO_FTYPE_WRITE : SRIO_FTYPE_REQUEST;
    packet->ttype = !store                       ? SRIO_REQUEST_NREAD
                    : kind == TSI721_ZONE_MEMORY ? SRIO_WRITE_NWRITE
                                                 : SRIO_WRITE_NWRITE_R;
    return NULL;
}

/* An access is aligned, so one packet always does. */
static bool aim(Tsi721 *s, uint64_t address, unsigned size, bool store,
                SrioPacket *packet)
{
    const char *mistake = "no outbound window is enabled there";
    uint64_t offset;
    const Tsi721Window *window =
        find(s->e.outbound, TSI721_OUTBOUND_LEAST, address, &offset);

    if (window) {
        uint64_t zone_size =
            size_of(window->size, TSI721_OUTBOUND_LEAST) / TSI721_ZONES;
        unsigned zone =
            (window - s->e.outbound) * TSI721_ZONES + offset / zone_size;

        mistake = aim_in_zone(s, &s->e.zones[zone], offset % zone_size, size,
                              store, packet);
    }
    if (mistake) {
        guest_error(DEVICE(s), name_of(DEVICE(s), address).text, "%s; %s",
                    mistake, store ? "ignored" : "it reads all ones");
        return false;
    }
    return tsi721_check_master(s, tsi721_outbound_block.name);
}

static bool has_room(Tsi721 *s)
{
    return tsi721_can_send(s, TSI721_FULL_BACKLOG) && tsi721_free_tids(s);
}

static bool has_room_or_no_link(void *opaque)
{
    Tsi721 *s = opaque;

    return has_room(s) || !srio_link_is_up(&s->srio, 0);
}

static void fall_silent(Tsi721 *s, uint16_t id)
{
    s->e.silent_id = id;
    s->e.silent_until = tsi721_now() + tsi721_response_timeout(s);
}

/*
 * Each wait stops the whole VM, and a memcpy() is many accesses. So after one
 * has timed out, the next ones to that destination fail at once for a while.
 */
static bool await_turn(Tsi721 *s, const SrioPacket *packet, bool store)
{
    bool silent =
        packet->dest_id == s->e.silent_id && tsi721_now() < s->e.silent_until;

    if (!silent && !tsi721_wait(s, has_room_or_no_link)) {
        fall_silent(s, packet->dest_id);
    }
    if (!has_room(s) || (silent && !store)) {
        srio_logical_error(&s->srio, SRIO_LOGICAL_RESPONSE_TIMEOUT, packet);
        return false;
    }
    return true;
}

void tsi721_load_complete(Tsi721 *s, const Tsi721Request *request,
                          unsigned outcome, const uint8_t *data)
{
    s->e.loading = false;
    if (outcome == SRIO_STATUS_DONE) {
        s->e.loaded = ~ldn_le_p(data, request->bytes);
    } else if (outcome == TSI721_TIMED_OUT && srio_link_is_up(&s->srio, 0)) {
        fall_silent(s, request->dest_id);
    }
}

static bool is_loaded_or_no_link(void *opaque)
{
    Tsi721 *s = opaque;

    return !s->e.loading || !srio_link_is_up(&s->srio, 0);
}

static uint64_t bus_address(Tsi721WindowBar *bar, hwaddr offset)
{
    return pci_get_bar_addr(&bar->card->parent_obj, bar->number) + offset;
}

static uint64_t load(void *opaque, hwaddr offset, unsigned size)
{
    Tsi721 *s = ((Tsi721WindowBar *)opaque)->card;
    uint64_t address = bus_address(opaque, offset);
    SrioPacket packet;
    uint64_t value;

    s->e.loaded = 0;
    if (aim(s, address, size, false, &packet) &&
        await_turn(s, &packet, false)) {
        s->e.loading = true;
        tsi721_request(s, &packet,
                       (Tsi721Request){ .owner = TSI721_OWNER_LOAD,
                                        .lane = address % SRIO_DWORD,
                                        .bytes = size });
        tsi721_wait(s, is_loaded_or_no_link);
        if (s->e.loading) {
            tsi721_time_out(s, &s->e.requests.by_tid[packet.tid]);
        }
    }
    value = extract64(~s->e.loaded, 0, 8 * size);
    register_trace_read(DEVICE(s), name_of, address, value);
    tsi721_end_access(s);
    return value;
}

static void store(void *opaque, hwaddr offset, uint64_t value, unsigned size)
{
    Tsi721 *s = ((Tsi721WindowBar *)opaque)->card;
    uint64_t address = bus_address(opaque, offset);
    SrioPacket packet;

    register_trace_write(DEVICE(s), name_of, address, value);
    if (aim(s, address, size, true, &packet) && await_turn(s, &packet, true)) {
        stn_le_p(packet.data + address % SRIO_DWORD, size, value);
        if (packet.ftype == SRIO_FTYPE_WRITE &&
            packet.ttype == SRIO_WRITE_NWRITE) {
            tsi721_send(s, &packet);
        } else {
            tsi721_request(s, &packet,
                           (Tsi721Request){ .owner = TSI721_OWNER_STORE });
        }
    }
    /* It is posted, and more may follow that can share its system call. */
    tsi721_run_soon(s);
}

const MemoryRegionOps tsi721_window_ops = {
    .read = load,
    .write = store,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8 },
    .impl = { .min_access_size = 1, .max_access_size = 8 },
};

/* Registers. */

static const char *check_disabled(Tsi721 *s, void *unit, uint32_t value)
{
    const Tsi721Window *window = unit;

    return window->base.low & TSI721_WINDOW_ENABLE
               ? "it must not change while the window is enabled"
               : NULL;
}

static const char *check_size(uint32_t size, uint32_t base, uint64_t least)
{
    return base & TSI721_WINDOW_ENABLE &&
                   size_of(size, least) > TSI721_WINDOW_MOST
               ? "a window has 16 GiB at most"
               : NULL;
}

static const char *enable_inbound(Tsi721 *s, void *unit, uint32_t value)
{
    const Tsi721Window *window = unit;
    uint64_t base = tsi721_address((Tsi721Address){ value, window->base.high });
    uint64_t size = size_of(window->size, TSI721_INBOUND_LEAST);

    if (value & TSI721_WINDOW_ENABLE &&
        ((base | tsi721_address(window->target)) & (size - 1)) >=
            TSI721_INBOUND_LEAST) {
        return "the base and the target must be multiples of the size";
    }
    return check_size(window->size, value, TSI721_INBOUND_LEAST);
}

static const char *enable_outbound(Tsi721 *s, void *unit, uint32_t value)
{
    const Tsi721Window *window = unit;

    return check_size(window->size, value, TSI721_OUTBOUND_LEAST);
}

#define WINDOW(field) offsetof(Tsi721Window, field)

/* clang-format off */
#define WINDOW_REGISTERS(least, enable)                                    \
    { "BASE_LOW", TSI721_WINDOW_BASE, WINDOW(base.low),                    \
      -(least) | TSI721_WINDOW_ENABLE, .write = enable },                  \
    { "BASE_HIGH", TSI721_WINDOW_BASE + 4, WINDOW(base.high), UINT32_MAX,  \
      .write = check_disabled },                                           \
    { "SIZE", TSI721_WINDOW_SIZE, WINDOW(size), TSI721_WINDOW_ORDER,       \
      .write = check_disabled }
/* clang-format on */

static const Tsi721Register inbound_registers[] = {
    WINDOW_REGISTERS(TSI721_INBOUND_LEAST, enable_inbound),
    TSI721_ADDRESS_REGISTERS("TARGET", TSI721_WINDOW_TARGET, Tsi721Window,
                             target, -TSI721_INBOUND_LEAST, check_disabled),
    {},
};

static const Tsi721Register outbound_registers[] = {
    WINDOW_REGISTERS(TSI721_OUTBOUND_LEAST, enable_outbound),
    {},
};

const Tsi721Block tsi721_inbound_block = {
    "INBOUND",
    TSI721_INBOUND(0),
    TSI721_WINDOW_STRIDE,
    TSI721_UNITS(inbound),
    inbound_registers,
};

const Tsi721Block tsi721_outbound_block = {
    "OUTBOUND",           TSI721_OUTBOUND(0),
    TSI721_WINDOW_STRIDE, TSI721_UNITS(outbound),
    outbound_registers,
};

#define SELECTED (TSI721_SELECT_WINDOW | TSI721_SELECT_ZONE)

static const char *select_zone(Tsi721 *s, void *unit, uint32_t value)
{
    Tsi721Zone *zone = &s->e.zones[value & SELECTED];

    if (value & TSI721_SELECT_GO && value & TSI721_SELECT_READ) {
        s->e.zone_data = *zone;
    } else if (value & TSI721_SELECT_GO) {
        *zone = s->e.zone_data;
    }
    return NULL;
}

static const Tsi721Register zone_registers[] = {
    { "ZONE_SELECT", TSI721_ZONE_SELECT, TSI721_GLOBAL(zone_select),
      SELECTED | TSI721_SELECT_READ, .write = select_zone },
    { "ZONE_LOW", TSI721_ZONE_LOW, TSI721_GLOBAL(zone_data.low), UINT32_MAX },
    { "ZONE_HIGH", TSI721_ZONE_HIGH, TSI721_GLOBAL(zone_data.high),
      UINT32_MAX },
    { "ZONE_ROUTE", TSI721_ZONE_ROUTE, TSI721_GLOBAL(zone_data.route),
      UINT32_MAX },
    {},
};

const Tsi721Block tsi721_zone_block = { .registers = zone_registers };
