/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Large receive buffers, which are allocated and mapped once. The network stack
 * may keep one for as long as a spare can take its place.
 */
#ifndef BP_BUFFERS_H
#define BP_BUFFERS_H

#include <linux/dma-mapping.h>
#include <linux/etherdevice.h>
#include <linux/mm.h>

#include "frames.h"

struct bp_buffer {
	struct page *page;
	dma_addr_t dma;
};

static inline int bp_buffer_alloc(struct device *dev, struct bp_buffer *buffer,
				  size_t size, gfp_t gfp)
{
	struct page *page = alloc_pages(gfp | __GFP_COMP, get_order(size));

	if (!page)
		return -ENOMEM;

	buffer->dma = dma_map_page(dev, page, 0, size, DMA_FROM_DEVICE);
	if (dma_mapping_error(dev, buffer->dma)) {
		put_page(page);
		return -ENOMEM;
	}
	buffer->page = page;
	return 0;
}

static inline void bp_buffers_free(struct device *dev,
				   struct bp_buffer *buffers,
				   unsigned int count, size_t size)
{
	for (struct bp_buffer *at = buffers; at < buffers + count; at++) {
		if (!at->page)
			continue;
		dma_unmap_page_attrs(dev, at->dma, size, DMA_FROM_DEVICE,
				     DMA_ATTR_SKIP_CPU_SYNC);
		put_page(at->page);
	}
}

/* With fewer spares, more frames are copied. */
static inline void bp_spares_alloc(struct device *dev, struct bp_buffer *spares,
				   unsigned int count, size_t size)
{
	while (count &&
	       !bp_buffer_alloc(dev, spares++, size, GFP_KERNEL | __GFP_NOWARN))
		count--;
}

static inline bool bp_buffer_is_lent(const struct bp_buffer *buffer)
{
	return page_ref_count(buffer->page) > 1;
}

static inline struct bp_buffer *bp_find_spare(struct bp_buffer *spares,
					      unsigned int count)
{
	for (struct bp_buffer *at = spares; at < spares + count; at++) {
		if (at->page && !bp_buffer_is_lent(at))
			return at;
	}
	return NULL;
}

/*
 * For NAPI's poll. PAGE holds the data, and is NULL if it may not be kept. The
 * socket is charged what a copy would cost it. That is fair, since the buffers
 * are allocated whether it keeps one or not.
 */
static inline struct sk_buff *bp_take_frame(struct napi_struct *napi,
					    struct page *page, const void *data,
					    u32 length)
{
	struct sk_buff *skb;
	u32 header;

	/* A small frame is copied, rather than keep a whole buffer. */
	if (!page || length <= BP_SMALL_FRAME)
		return bp_copy_frame(napi, data, length);

	skb = napi_alloc_skb(napi, BP_HEADER_BYTES);
	if (!skb)
		return NULL;

	header = eth_get_headlen(napi->dev, data, BP_HEADER_BYTES);
	skb_put_data(skb, data, header);
	get_page(page);
	skb_add_rx_frag(skb, 0, page,
			(const u8 *)data + header - (u8 *)page_address(page),
			length - header, PAGE_ALIGN(length - header));
	return skb;
}

#endif
