// SPDX-License-Identifier: GPL-2.0-or-later
/* METRO LINK network interface: the PCI function and its interrupts. */
#include <linux/dma-mapping.h>
#include <linux/etherdevice.h>
#include <linux/module.h>

#include "../common/interrupts.h"
#include "backplane/pci-ids.h"
#include "mlink.h"

#define BACKOFF_US 40

static_assert(MLINK_VECTORS == BP_VECTORS);

#define EVENTS (MLINK_IRQ_DONE | MLINK_IRQ_ARRIVAL | MLINK_IRQ_LINK)
/* A net-out's error ends its operation, so it comes as MLINK_IRQ_DONE. */
#define CAUSES                                      \
	(EVENTS | MLINK_IRQ_ERROR(MLINK_NET_IN_0) | \
	 MLINK_IRQ_ERROR(MLINK_NET_IN_1))

void mlink_report_error(struct mlink *ml, enum MlinkUnit unit)
{
	enum MlinkProcessorError error = mlink_clear_error(&ml->bp, unit);

	if (!pci_device_is_present(ml->bp.pdev)) {
		dev_err_ratelimited(mlink_device(ml), "the card is gone\n");
		return;
	}
	ml->counters[MLINK_PROCESSOR_ERRORS]++;
	dev_err_ratelimited(mlink_device(ml), "processor error %u in unit %u\n",
			    error, unit);
}

static u32 mlink_causes(struct mlink *ml)
{
	u32 status = bp_read32(&ml->bp, MLINK_IRQ_STATUS);

	return PCI_POSSIBLE_ERROR(status) ? 0 : status & CAUSES;
}

/* A cause sends no second message until it is acknowledged: no mask needed. */
static irqreturn_t mlink_msix(int irq, void *data)
{
	struct mlink *ml = data;

	napi_schedule(&ml->napi);
	return IRQ_HANDLED;
}

static irqreturn_t mlink_intx(int irq, void *data)
{
	struct mlink *ml = data;

	if (!mlink_causes(ml))
		return IRQ_NONE;

	bp_write32(&ml->bp, MLINK_IRQ_ENABLE, 0);
	napi_schedule(&ml->napi);
	return IRQ_HANDLED;
}

static void mlink_serve(struct mlink *ml, u32 causes)
{
	bp_write32(&ml->bp, MLINK_IRQ_STATUS, causes & EVENTS);

	spin_lock(&ml->lock);
	for (unsigned int unit = MLINK_NET_IN_0; unit < MLINK_UNITS; unit++) {
		if (causes & MLINK_IRQ_ERROR(unit))
			mlink_report_error(ml, unit);
	}
	if (causes & MLINK_IRQ_LINK) {
		ml->counters[MLINK_LINK_EVENTS]++;
		mlink_check_links(ml);
	}
	if (causes & MLINK_IRQ_DONE)
		mlink_sender_poll(ml);
	spin_unlock(&ml->lock);

	if (causes & MLINK_IRQ_ARRIVAL)
		mlink_receiver_collect(ml);
}

static int mlink_poll(struct napi_struct *napi, int budget)
{
	struct mlink *ml = container_of(napi, struct mlink, napi);
	u32 causes = mlink_causes(ml);
	int work;

	if (causes)
		mlink_serve(ml, causes);

	work = mlink_receiver_poll(ml, budget);
	if (work >= budget)
		return budget;

	if (napi_complete_done(napi, work) && !ml->bp.pdev->msix_enabled)
		bp_write32(&ml->bp, MLINK_IRQ_ENABLE, CAUSES);
	return work;
}

/* Leaves the card with no interrupt to raise and no memory to reach. */
static void mlink_quiesce(struct mlink *ml)
{
	struct bp_device *bp = &ml->bp;

	bp_write32(bp, MLINK_IRQ_ENABLE, 0);
	bp_write32(bp, MLINK_CONTROL, 0);
	mlink_abort(bp);
	for (unsigned int unit = MLINK_NET_IN_0; unit < MLINK_UNITS; unit++)
		mlink_unit_write(bp, unit, MLINK_CONFIGURATION,
				 MLINK_CONFIGURATION_FLUSH);
	for (unsigned int window = 0; window < MLINK_WINDOWS; window++)
		bp_write32(bp, MLINK_WINDOW(window) + MLINK_WINDOW_ACCESS, 0);
	bp_write32(bp, MLINK_IRQ_STATUS, EVENTS);

	/* These reads also flush the writes. */
	for (unsigned int unit = 0; unit < MLINK_UNITS; unit++)
		mlink_clear_error(bp, unit);
}

static int mlink_init_card(struct mlink *ml)
{
	u32 board = bp_read32(&ml->bp, MLINK_BOARD);
	u64 scan = MLINK_SCAN_ENABLE | BP_PUT(MLINK_SCAN_TRIALS, MLINK_TRIALS) |
		   BP_PUT(MLINK_SCAN_BACKOFF, BACKOFF_US);

	ml->node = BP_GET(MLINK_BOARD_NODE, board);
	for (unsigned int link = 0; link < MLINK_LINKS; link++)
		__assign_bit(link, &ml->links_present,
			     board & MLINK_BOARD_PRESENT(link));

	mlink_quiesce(ml);
	if (!mlink_scan_load_all(&ml->bp, scan))
		return dev_err_probe(mlink_device(ml), -EIO,
				     "the test-access port does not work\n");
	return 0;
}

static void mlink_start(struct mlink *ml)
{
	mlink_receiver_start(ml);
	napi_enable(&ml->napi);
	bp_write32(&ml->bp, MLINK_IRQ_ENABLE, CAUSES);

	spin_lock_bh(&ml->lock);
	mlink_check_links(ml);
	spin_unlock_bh(&ml->lock);
}

static int mlink_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct net_device *netdev;
	struct mlink *ml;
	int err;

	netdev = devm_alloc_etherdev(dev, sizeof(*ml));
	if (!netdev)
		return -ENOMEM;
	SET_NETDEV_DEV(netdev, dev);
	ml = netdev_priv(netdev);
	ml->netdev = netdev;
	spin_lock_init(&ml->lock);
	netif_napi_add(netdev, &ml->napi, mlink_poll);
	pci_set_drvdata(pdev, ml);

	err = pcim_enable_device(pdev);
	if (err)
		return err;
	if (pci_resource_len(pdev, BP_REGISTER_BAR) < MLINK_BAR_SIZE)
		return -ENODEV;
	err = pcim_iomap_regions(pdev, BIT(BP_REGISTER_BAR), KBUILD_MODNAME);
	if (err)
		return err;
	bp_device_init(&ml->bp, pdev, pcim_iomap_table(pdev)[BP_REGISTER_BAR]);
	dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));

	err = mlink_init_card(ml);
	if (err)
		return err;
	err = mlink_sender_init(ml);
	if (err)
		return err;
	err = mlink_receiver_init(ml);
	if (err)
		return err;
	err = mlink_net_init(ml);
	if (err)
		return err;
	mlink_survey_init(ml);
	err = bp_request_irqs(pdev, mlink_msix, mlink_intx, ml);
	if (err)
		return dev_err_probe(dev, err, "cannot get an interrupt\n");
	err = bp_napi_watch_start(dev, &ml->watch, &ml->napi);
	if (err)
		return err;

	pci_set_master(pdev);
	err = register_netdev(netdev);
	if (err)
		return err;
	err = mlink_chardev_add(ml);
	if (err) {
		unregister_netdev(netdev);
		return err;
	}

	mlink_start(ml);
	netdev_info(netdev, "node %u, %s\n", ml->node,
		    pdev->msix_enabled ? "MSI-X" : "INTx");
	return 0;
}

static void mlink_remove(struct pci_dev *pdev)
{
	struct mlink *ml = pci_get_drvdata(pdev);

	napi_disable(&ml->napi);
	mlink_sender_stop(ml);
	mlink_chardev_remove(ml);
	unregister_netdev(ml->netdev);
	mlink_quiesce(ml);
	pci_clear_master(pdev);
}

static const struct pci_device_id mlink_ids[] = {
	{ PCI_DEVICE(BP_PCI_VENDOR, BP_PCI_MLINK) }, {}
};
MODULE_DEVICE_TABLE(pci, mlink_ids);

static struct pci_driver mlink_driver = {
	.name = KBUILD_MODNAME,
	.id_table = mlink_ids,
	.probe = mlink_probe,
	.remove = mlink_remove,
	/* Other nodes must not reach the memory of the next kernel. */
	.shutdown = mlink_remove,
};
module_pci_driver(mlink_driver);

MODULE_DESCRIPTION("METRO LINK network interface");
MODULE_LICENSE("GPL");
