/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of rapidio-endpoint offer each other. */
#ifndef HW_BACKPLANE_RAPIDIO_ENDPOINT_INTERNAL_H
#define HW_BACKPLANE_RAPIDIO_ENDPOINT_INTERNAL_H

#include "qemu/timer.h"
#include "hw/backplane/common/blocks.h"
#include "hw/backplane/rapidio/endpoint/state.h"

#define FOREACH_ENTRY(entry, array, count)                               \
    for (typeof((array)[0]) *entry = (array); entry < (array) + (count); \
         entry++)

#define SREP_MAX_RETRY_LIMIT  UINT16_MAX
#define SREP_MAX_XOFF_TIMEOUT 60000
#define SREP_MAX_HOLD_US      100000
#define SREP_FIRST_RATE       1000000

static inline int64_t srep_now(void)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static inline int64_t srep_deadline(const Srep *s)
{
    return srep_now() + srio_response_timeout_ns(&s->srio);
}

static inline unsigned srep_sender_number(const Srep *s,
                                          const SrepSender *sender)
{
    return sender - s->senders;
}

static inline unsigned srep_mtu(const Srep *s)
{
    return BP_GET(SRIO_STREAMING_MTU, s->streaming) * sizeof(uint32_t);
}

static inline enum SrioTrafficMode srep_traffic_mode(const Srep *s)
{
    return BP_GET(SRIO_STREAMING_MODE, s->streaming);
}

/* endpoint.c */
void srep_clear(Srep *s);
/* Gives every part its turn. The caller flushes. */
void srep_run(Srep *s);
void srep_run_soon(Srep *s);
/* If it is not, the endpoint will run when it is. */
bool srep_is_due(Srep *s, int64_t when);

/* path.c */
SrepPath srep_path_of(const SrioPacket *packet);
SrepPath srep_path_from(const Srep *s, uint32_t ring_flow, uint32_t dest_id);
bool srep_same_path(const SrepPath *a, const SrepPath *b);
SrepDestination *srep_destination(Srep *s, uint32_t id);
unsigned srep_flow_id(const SrepPath *path);
unsigned srep_virtual_of(const Srep *s, uint32_t id);
SrioPacket srep_packet_on(const SrepPath *path, enum SrioFtype ftype);
/* Type 7, to the source of that path. */
SrioPacket srep_flow_control_for(const SrepPath *path, bool xon, unsigned fam);
/* A far end that takes nothing cannot make these pile up without limit. */
void srep_transmit(Srep *s, const SrioPacket *packet);

/* ring.c. RING is the offset of its registers. */
void srep_restart_sender(Srep *s, SrepSender *sender, uint32_t size);
void srep_restart_inbox(Srep *s, unsigned inbox, uint32_t size);
bool srep_fetch(Srep *s, SrepSender *sender);
void srep_finish(Srep *s, SrepSender *sender, enum SrepStatus status);
/* Buffers that are not promised. */
unsigned srep_free_buffers(const Srep *s, unsigned inbox);
/* ARRIVAL has `length`, `info` and `traffic`. Returns whether all is there. */
bool srep_deliver(Srep *s, unsigned inbox, const SrepPath *path,
                  SrepReceiveDescriptor arrival, const uint8_t *data);

/* descriptor.c: the rule that the sender's descriptor breaks, if any. */
const char *srep_check_descriptor(const SrepWork *work);
const char *srep_check_for_now(const Srep *s, const SrepSender *sender);
const char *srep_check_flow(uint32_t flow);

/* send.c. A step sends a packet or finishes, or says what it waits for. */
void srep_send_run(Srep *s);
bool srep_read_payload(Srep *s, SrepSender *sender, uint32_t offset,
                       uint8_t *data, size_t size);
/* Counts one more try, and sets the pause. False past the limit. */
bool srep_back_off(Srep *s, SrepWork *work);
/* Whether the port and flow control let the sender's next packet go. */
enum SrepWait srep_clearance(Srep *s, const SrepSender *sender);

/* requests.c */
enum SrepWait srep_request_step(Srep *s, SrepSender *sender);
/* For a ring that is being stopped, or has lost its link. */
void srep_request_abandon(Srep *s, SrepSender *sender);
/* False if no ring waits for it. */
bool srep_take_response(Srep *s, const SrioPacket *response);

/* tags.c */
/* For a time-out; if UNANSWERED, from when the destination is next heard. */
void srep_rest_tag(Srep *s, uint32_t dest_id, unsigned tag, bool unanswered);
unsigned srep_resting_tags(Srep *s, uint32_t dest_id);
/* Whether the first TAGS all wait for that, and so need a knock. */
bool srep_is_unheard(Srep *s, uint32_t dest_id, unsigned tags);
void srep_knock(Srep *s, const SrepPath *path);
/* Takes note of any response. True if it is a knock's. */
bool srep_hear(Srep *s, const SrioPacket *response);

/* receive.c */
void srep_receive(SrioDevice *dev, unsigned port, SrioBuffer *buffer);
unsigned srep_inbox_for(const Srep *s, uint32_t dest_id, unsigned queue);
/* For what fits one packet. Returns the status for a response. */
unsigned srep_take_whole(Srep *s, unsigned inbox, const SrioPacket *packet,
                         SrepReceiveDescriptor arrival);

/* windows.c */
unsigned srep_take_io(Srep *s, const SrioPacket *request, SrioPacket *response);
void srep_make_cpus_atomic(void);

/* contexts.c */
/* Null unless there is a free one, and a buffer to promise it. */
SrepContext *srep_context_open(Srep *s, unsigned inbox, const SrepPath *path);
size_t srep_context_room(const SrepContext *context);
void srep_context_start(Srep *s, SrepContext *context, uint32_t info);
bool srep_context_deliver(Srep *s, SrepContext *context);
void srep_context_give_up(Srep *s, SrepContext *context);
void srep_context_close(SrepContext *context);
void srep_contexts_run(Srep *s);

/* mailboxes.c */
unsigned srep_take_segment(Srep *s, const SrioPacket *packet);

/* streams.c */
enum SrepWait srep_stream_step(Srep *s, SrepSender *sender);
void srep_stream_abort(Srep *s, SrepSender *sender);
void srep_take_stream(Srep *s, const SrioPacket *packet);
bool srep_streaming_is_valid(uint32_t control);

static inline bool srep_is_mid_pdu(const SrepSender *sender)
{
    return sender->work.active && sender->work.sent &&
           BP_GET(SREP_SEND_OPERATION, sender->work.descriptor.control) ==
               SREP_STREAM;
}

/* arbitration.c */
enum SrepWait srep_ask_for_grant(Srep *s, SrepSender *sender);
void srep_tend_grant(Srep *s, SrepSender *sender);
void srep_release_grant(Srep *s, SrepSender *sender);
void srep_take_arbitration(Srep *s, const SrioPacket *packet);
/* Its PDU has ended, one way or another. */
void srep_grant_used(Srep *s, SrepContext *context);
void srep_grant_expired(Srep *s, SrepContext *context);

/* traffic.c */
bool srep_is_bound_to(const SrepTraffic *traffic, uint32_t dest_id,
                      uint32_t info);
void srep_bind(SrepTraffic *traffic, uint32_t stream);
enum SrepWait srep_traffic_wait(Srep *s, SrepSender *sender);
/* Before the first segment of a PDU that it has let go. */
void srep_traffic_charge(Srep *s, SrepSender *sender);
void srep_traffic_report(Srep *s, SrepSender *sender);
SrioPacket srep_traffic_packet(const SrepPath *path, uint32_t info,
                               uint32_t word);
void srep_take_traffic(Srep *s, const SrioPacket *packet);

/* congestion.c */
int64_t srep_xoff_timeout_ns(const Srep *s);
/* Among the flows of an SrepDestination; SREP_FLOWS for a reserved id. */
unsigned srep_flow_index(unsigned flow_id);
bool srep_flow_is_stopped(Srep *s, const SrepPath *path);
void srep_take_congestion(Srep *s, const SrioPacket *packet);
void srep_watch_level(Srep *s, unsigned inbox, const SrioPacket *packet);
void srep_release_flows(Srep *s);

/* registers.c */
extern const MemoryRegionOps srep_register_ops;
RegisterName srep_register_name(DeviceState *dev, hwaddr offset);
void srep_blame_memory(Srep *s, uint32_t offset, const char *what,
                       uint64_t address);

/* ring-registers.c and shared-registers.c: parts of RegisterBlocks. */
extern const char *const srep_sender_names[BLOCK_WORDS];
extern const char *const srep_inbox_names[BLOCK_WORDS];
extern const char *const srep_shared_names[BLOCK_WORDS];
uint32_t srep_read_sender(void *device, unsigned unit, uint32_t offset);
const char *srep_write_sender(void *device, unsigned unit, uint32_t offset,
                              uint32_t value);
uint32_t srep_read_inbox(void *device, unsigned unit, uint32_t offset);
const char *srep_write_inbox(void *device, unsigned unit, uint32_t offset,
                             uint32_t value);
uint32_t srep_read_shared(void *device, unsigned unit, uint32_t offset);
const char *srep_write_shared(void *device, unsigned unit, uint32_t offset,
                              uint32_t value);
uint32_t srep_read_member(void *device, unsigned unit, uint32_t offset);
const char *srep_write_member(void *device, unsigned unit, uint32_t offset,
                              uint32_t value);
const char *srep_check_shared_control(uint32_t control);

/* vmstate.c */
extern const VMStateDescription vmstate_rapidio_endpoint;

#endif
