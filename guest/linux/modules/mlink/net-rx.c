// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes a batch apart. Any node can send one, so nothing in it is trusted. */
#include <linux/etherdevice.h>

#include "mlink.h"

static void mlink_malformed(struct mlink *ml)
{
	ml->counters[MLINK_RX_MALFORMED]++;
	DEV_STATS_INC(ml->netdev, rx_errors);
}

static void mlink_receive_frame(struct mlink *ml, struct page *page,
				const struct mlink_frame *frame, u32 length)
{
	struct net_device *netdev = ml->netdev;
	struct sk_buff *skb = bp_take_frame(&ml->napi, page, frame + 1, length);

	if (!skb) {
		DEV_STATS_INC(netdev, rx_dropped);
		return;
	}

	skb_reset_mac_header(skb);
	if (virtio_net_hdr_to_skb(skb, &frame->offload, true)) {
		mlink_malformed(ml);
		kfree_skb(skb);
		return;
	}
	dev_sw_netstats_rx_add(netdev, length);
	skb->protocol = eth_type_trans(skb, netdev);
	napi_gro_receive(&ml->napi, skb);
}

/* Returns the number of frames. */
int mlink_net_receive(struct mlink *ml, const struct mlink_message *batch)
{
	int frames = 0;

	spin_lock(&ml->lock);
	mlink_peer_found(ml, batch->node, false);
	spin_unlock(&ml->lock);

	if (!netif_running(ml->netdev))
		return 0;

	for (u32 offset = 0; offset < batch->length; frames++) {
		const struct mlink_frame *frame =
			(const void *)&batch->data[offset];
		u32 length = le32_to_cpu(frame->length);

		offset += sizeof(*frame);
		if (offset > batch->length || length < ETH_HLEN ||
		    length > batch->length - offset) {
			mlink_malformed(ml);
			break;
		}
		mlink_receive_frame(ml, batch->page, frame, length);
		offset += ALIGN(length, MLINK_DWORD);
	}
	return frames;
}
