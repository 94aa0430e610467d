// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The send rings. The card gathers a large frame and fills in its checksum. A
 * small one is copied, which yields that too. A request brings its own buffer.
 */
#include <linux/sizes.h>

#include "asi.h"

#define FRAMES_SIZE SZ_512K
/* A frame that starts before this runs on past it, rather than wrap. */
#define FRAMES_WRAP (FRAMES_SIZE - ASI_MAX_MESSAGE)

static u32 asi_frame_span(u32 length)
{
	return ALIGN(length, SMP_CACHE_BYTES);
}

static bool asi_has_room_for_frame(const struct asi_sender *sender)
{
	u32 frames = bp_ring_used(&sender->ring) - sender->posted_requests;

	return frames < ASI_SLOTS_EACH &&
	       sender->frame_bytes + ASI_MAX_MESSAGE <= FRAMES_WRAP;
}

static_assert(MAX_SKB_FRAGS < ASI_MAX_FRAGMENTS);
static_assert(ASI_MAX_FRAGMENTS * sizeof(AsiFragment) <= BP_SMALL_FRAME);

/* The head is a fragment too. */
static void asi_unmap_fragments(struct asi *asi, const AsiFragment *list,
				unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		dma_unmap_page(asi_device(asi), list[i].address, list[i].length,
			       DMA_TO_DEVICE);
}

static bool asi_map_fragments(struct asi *asi, struct sk_buff *skb,
			      AsiFragment *list)
{
	struct device *dev = asi_device(asi);

	for (unsigned int i = 0; i <= skb_shinfo(skb)->nr_frags; i++) {
		const skb_frag_t *frag =
			i ? &skb_shinfo(skb)->frags[i - 1] : NULL;
		size_t length = frag ? skb_frag_size(frag) : skb_headlen(skb);
		dma_addr_t dma =
			frag ? skb_frag_dma_map(dev, frag, 0, length,
						DMA_TO_DEVICE)
			     : dma_map_page(dev, virt_to_page(skb->data),
					    offset_in_page(skb->data), length,
					    DMA_TO_DEVICE);

		if (dma_mapping_error(dev, dma)) {
			asi_unmap_fragments(asi, list, i);
			return false;
		}
		list[i] = (AsiFragment){ dma, length };
	}
	return true;
}

static u32 asi_checksum_request(const struct sk_buff *skb)
{
	u32 start = skb_checksum_start_offset(skb);

	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return 0;
	return BP_PUT(ASI_CHECKSUM_START, start) |
	       BP_PUT(ASI_CHECKSUM_AT, start + skb->csum_offset);
}

/* PLACE has room for the frame, and so for its list. */
static struct asi_mapped_frame asi_describe_frame(struct asi *asi,
						  struct sk_buff *skb,
						  void *place,
						  AsiSendDescriptor *descriptor)
{
	if (skb->len <= BP_SMALL_FRAME || !asi_map_fragments(asi, skb, place)) {
		skb_copy_and_csum_dev(skb, place);
		dev_consume_skb_any(skb);
		return (struct asi_mapped_frame){};
	}
	descriptor->control = BP_SET(ASI_SEND_OPERATION, descriptor->control,
				     ASI_SEND_GATHERED);
	descriptor->offset = asi_checksum_request(skb);
	return (struct asi_mapped_frame){ skb, place };
}

/* The class's queue stops while there is no room, so there is room now. */
void asi_send_frame(struct asi *asi, struct sk_buff *skb, u32 control)
{
	unsigned int tc = skb_get_queue_mapping(skb);
	struct netdev_queue *queue = netdev_get_tx_queue(asi->netdev, tc);
	struct asi_sender *sender = &asi->senders[tc];
	AsiSendDescriptor descriptor = { .length = skb->len,
					 .control = control };
	u32 span = asi_frame_span(skb->len), slot;

	spin_lock(&sender->lock);
	slot = bp_ring_next(&sender->ring);
	descriptor.address = sender->frames.dma + sender->next_frame;
	sender->mapped[slot] = asi_describe_frame(
		asi, skb, (u8 *)sender->frames.memory + sender->next_frame,
		&descriptor);
	sender->next_frame = (sender->next_frame + span) % FRAMES_WRAP;
	sender->frame_bytes += span;

	sender->requests[slot] = NULL;
	sender->lengths[slot] = descriptor.length;
	asi_post_send(&sender->ring, &descriptor);

	if (!asi_has_room_for_frame(sender))
		netif_tx_stop_queue(queue);
	if (!netdev_xmit_more() || netif_tx_queue_stopped(queue))
		bp_ring_kick(&sender->ring);
	spin_unlock(&sender->lock);
}

/* For the frames that were held back because more would follow. */
void asi_sender_kick(struct asi *asi, unsigned int tc)
{
	spin_lock(&asi->senders[tc].lock);
	bp_ring_kick(&asi->senders[tc].ring);
	spin_unlock(&asi->senders[tc].lock);
}

static struct asi_request *asi_take_waiting(struct asi_sender *sender)
{
	struct asi_request *request;

	request = list_first_entry(&sender->waiting, struct asi_request, list);
	list_del(&request->list);
	return request;
}

static void asi_post_waiting(struct asi_sender *sender)
{
	u32 before = sender->ring.posted;

	while (!list_empty(&sender->waiting) &&
	       sender->posted_requests < ASI_SLOTS_EACH) {
		struct asi_request *request = asi_take_waiting(sender);

		sender->requests[bp_ring_next(&sender->ring)] = request;
		sender->posted_requests++;
		asi_post_send(&sender->ring, &request->descriptor);
	}
	if (sender->ring.posted != before)
		bp_ring_kick(&sender->ring);
}

void asi_send_request(struct asi *asi, unsigned int tc,
		      struct asi_request *request)
{
	struct asi_sender *sender = &asi->senders[tc];

	spin_lock_bh(&sender->lock);
	if (sender->stopped) {
		request->done(request, ASI_PENDING);
	} else {
		list_add_tail(&request->list, &sender->waiting);
		asi_post_waiting(sender);
	}
	spin_unlock_bh(&sender->lock);
}

static void asi_finish_slot(struct asi *asi, unsigned int tc, u32 slot,
			    enum AsiStatus status)
{
	struct asi_sender *sender = &asi->senders[tc];
	struct asi_request *request = sender->requests[slot];
	struct asi_mapped_frame *frame = &sender->mapped[slot];

	if (request) {
		sender->posted_requests--;
		request->done(request, status);
		return;
	}
	if (frame->skb) {
		asi_unmap_fragments(asi, frame->list,
				    1 + skb_shinfo(frame->skb)->nr_frags);
		dev_consume_skb_any(frame->skb);
	}
	sender->frame_bytes -= asi_frame_span(sender->lengths[slot]);
	if (status != ASI_PENDING)
		asi_net_sent(asi, tc, sender->lengths[slot], status);
}

/* Of a ring that has stopped. What the card had not finished gets STATUS. */
static void asi_abandon_slots(struct asi *asi, unsigned int tc,
			      enum AsiStatus status)
{
	struct bp_ring *ring = &asi->senders[tc].ring;

	for (; bp_ring_used(ring); ring->reaped++)
		asi_finish_slot(asi, tc, bp_ring_oldest(ring), status);
}

static void asi_sender_resume(struct asi *asi, unsigned int tc)
{
	struct asi_sender *sender = &asi->senders[tc];

	asi_post_waiting(sender);
	if (asi_has_room_for_frame(sender))
		netif_wake_subqueue(asi->netdev, tc);
}

static void asi_reap_slots(struct asi *asi, unsigned int tc)
{
	struct bp_ring *ring = &asi->senders[tc].ring;

	for (;;) {
		u32 slot = bp_ring_oldest(ring);
		enum AsiStatus status = asi_reap_send(ring);

		if (status == ASI_PENDING)
			return;
		asi_finish_slot(asi, tc, slot, status);
	}
}

void asi_sender_poll(struct asi *asi, unsigned int tc)
{
	spin_lock(&asi->senders[tc].lock);
	asi_reap_slots(asi, tc);
	asi_sender_resume(asi, tc);
	spin_unlock(&asi->senders[tc].lock);
}

/* Leaves a ring that runs as it is. */
void asi_sender_start(struct asi *asi, unsigned int tc)
{
	struct asi_sender *sender = &asi->senders[tc];

	if (asi_ring_runs(asi, ASI_SEND_RING(tc)))
		return;

	spin_lock_bh(&sender->lock);
	asi_reap_slots(asi, tc);
	asi_abandon_slots(asi, tc, ASI_DMA_FAILED);
	bp_ring_open(&sender->ring, &asi->bp, ASI_SEND_RING(tc),
		     sender->descriptors.memory, sender->descriptors.dma,
		     ASI_SEND_SLOTS);
	asi_sender_resume(asi, tc);
	spin_unlock_bh(&sender->lock);
}

void asi_sender_stop(struct asi *asi, unsigned int tc)
{
	struct asi_sender *sender = &asi->senders[tc];

	spin_lock_bh(&sender->lock);
	sender->stopped = true;
	bp_ring_stop(&sender->ring);
	asi_flush(asi);
	asi_abandon_slots(asi, tc, ASI_PENDING);
	while (!list_empty(&sender->waiting)) {
		struct asi_request *request = asi_take_waiting(sender);

		request->done(request, ASI_PENDING);
	}
	spin_unlock_bh(&sender->lock);
}

int asi_sender_init(struct asi *asi, unsigned int tc)
{
	struct asi_sender *sender = &asi->senders[tc];

	spin_lock_init(&sender->lock);
	INIT_LIST_HEAD(&sender->waiting);
	return asi_area_alloc(asi, &sender->frames, FRAMES_SIZE)
		       ?: asi_area_alloc(asi, &sender->descriptors,
					 ASI_RING_BYTES(ASI_SEND_SLOTS));
}
