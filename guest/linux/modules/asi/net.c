// SPDX-License-Identifier: GPL-2.0-or-later
/* The Ethernet interface. It has a transmit queue for each traffic class. */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>

#include "asi.h"

#define MAX_MTU (ASI_MAX_MESSAGE - VLAN_ETH_HLEN)

#define OFFLOADS (NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_RXCSUM)

static_assert(ASI_SUM_START == ETH_HLEN);

/* An endpoint's own address is this, and then its node number. */
static const u8 asi_prefix[ETH_ALEN - 1] = { 0x02, 'A', 'S', 0, 0 };

static u32 asi_control_for(const u8 *destination)
{
	if (!memcmp(destination, asi_prefix, sizeof(asi_prefix)))
		return asi_control(ASI_SEND_ETHERNET,
				   destination[ETH_ALEN - 1]);

	/* Any other address may be anywhere, behind a bridge for example. */
	return asi_control(ASI_SEND_ETHERNET, ASI_GROUP_ALL) |
	       ASI_SEND_MULTICAST;
}

static netdev_tx_t asi_start_xmit(struct sk_buff *skb,
				  struct net_device *netdev)
{
	struct asi *asi = netdev_priv(netdev);

	/* Tags that are added on the way can make a frame exceed the MTU. */
	if (skb->len > ASI_MAX_MESSAGE) {
		DEV_STATS_INC(netdev, tx_dropped);
		asi_sender_kick(asi, skb_get_queue_mapping(skb));
		dev_kfree_skb_any(skb);
		return NETDEV_TX_OK;
	}

	skb_tx_timestamp(skb);
	asi_send_frame(asi, skb, asi_control_for(skb->data));
	return NETDEV_TX_OK;
}

/* Only CAP_NET_ADMIN can give a socket the management class's priority. */
static u16 asi_select_queue(struct net_device *netdev, struct sk_buff *skb,
			    struct net_device *subordinate)
{
	return skb->priority < ASI_CLASSES ? skb->priority : 0;
}

void asi_net_sent(struct asi *asi, unsigned int tc, u32 length,
		  enum AsiStatus status)
{
	if (status == ASI_DONE) {
		asi_count(asi, ASI_TX_BY_CLASS + tc);
		dev_sw_netstats_tx_add(asi->netdev, 1, length);
		return;
	}

	DEV_STATS_INC(asi->netdev, tx_errors);
	if (status == ASI_LINK_DOWN) {
		asi_count(asi, ASI_TX_LINK_DOWN);
		DEV_STATS_INC(asi->netdev, tx_carrier_errors);
	} else if (status == ASI_NO_ROUTE) {
		asi_count(asi, ASI_TX_NO_ROUTE);
	}
}

void asi_net_receive(struct asi *asi, const AsiReceiveDescriptor *arrival,
		     struct bp_buffer *buffer)
{
	u32 header = asi_word(arrival->header, 0);
	u32 tc = BP_GET(ASI_HEADER_CLASS, header);
	struct net_device *netdev = asi->netdev;
	struct bp_buffer *spare;
	struct sk_buff *skb;

	if (!netif_running(netdev))
		return;
	if (arrival->length < ETH_HLEN) {
		asi_count(asi, ASI_RX_MALFORMED);
		DEV_STATS_INC(netdev, rx_length_errors);
		DEV_STATS_INC(netdev, rx_errors);
		return;
	}
	spare = bp_find_spare(asi->spares, ASI_SPARE_BUFFERS);
	skb = bp_take_frame(&asi->napi, spare ? buffer->page : NULL,
			    page_address(buffer->page), arrival->length);
	if (!skb) {
		DEV_STATS_INC(netdev, rx_dropped);
		return;
	}

	if (spare && bp_buffer_is_lent(buffer))
		swap(*buffer, *spare);
	if (netdev->features & NETIF_F_RXCSUM) {
		u16 sum = BP_GET(ASI_SOURCE_SUM, arrival->source);

		skb->csum = csum_unfold((__force __sum16)htons(sum));
		skb->ip_summed = CHECKSUM_COMPLETE;
	}
	if (header & ASI_HEADER_FECN)
		asi_count(asi, ASI_RX_CONGESTED);
	asi_count(asi, ASI_RX_BY_CLASS + tc);
	dev_sw_netstats_rx_add(netdev, arrival->length);
	skb->protocol = eth_type_trans(skb, netdev);
	napi_gro_receive(&asi->napi, skb);
}

static bool asi_reaches_any_node(struct asi *asi)
{
	AsiPath path;

	if (!asi_link_is_up(&asi->bp))
		return false;
	for (unsigned int node = 0; node < ASI_NODES; node++) {
		if (asi_local_route(&asi->bp, node, &path))
			return true;
	}
	return false;
}

static void asi_update_carrier(struct work_struct *work)
{
	struct asi *asi = container_of(work, struct asi, carrier_work);

	if (asi_reaches_any_node(asi))
		netif_carrier_on(asi->netdev);
	else
		netif_carrier_off(asi->netdev);
}

/* The rings run whether the interface is up or not, so it has no ndo_open. */
static const struct net_device_ops asi_netdev_ops = {
	.ndo_start_xmit = asi_start_xmit,
	.ndo_select_queue = asi_select_queue,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

void asi_net_init(struct asi *asi)
{
	struct net_device *netdev = asi->netdev;
	u8 address[ETH_ALEN];

	memcpy(address, asi_prefix, sizeof(asi_prefix));
	address[ETH_ALEN - 1] = asi_local_read(&asi->bp, ASI_NODE);
	eth_hw_addr_set(netdev, address);

	strscpy(netdev->name, KBUILD_MODNAME "%d");
	netdev->netdev_ops = &asi_netdev_ops;
	netdev->ethtool_ops = &asi_ethtool_ops;
	netdev->pcpu_stat_type = NETDEV_PCPU_STAT_TSTATS;
	/* A sender's lock is held with interrupts on. */
	netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE | IFF_DISABLE_NETPOLL;
	netdev->hw_features = OFFLOADS;
	netdev->vlan_features = OFFLOADS;
	netdev->features = OFFLOADS | NETIF_F_HIGHDMA;
	netdev->mtu = MAX_MTU;
	netdev->max_mtu = MAX_MTU;
	netif_carrier_off(netdev);
	INIT_WORK(&asi->carrier_work, asi_update_carrier);
}
