// SPDX-License-Identifier: GPL-2.0-or-later
/* Advanced Switching endpoint: the PCI function and its interrupts. */
#include <linux/etherdevice.h>
#include <linux/module.h>

#include "../common/interrupts.h"
#include "asi.h"
#include "backplane/pci-ids.h"

#define SENT (ASI_IRQ_SENT(ASI_CLASSES) - ASI_IRQ_SENT(0))
#define RECEIVED (ASI_IRQ_RECEIVED(ASI_QUEUES) - ASI_IRQ_RECEIVED(0))
#define CHANGES (ASI_IRQ_LINK | ASI_IRQ_OWNER | ASI_IRQ_ROUTES)
#define CAUSES (SENT | RECEIVED | CHANGES | ASI_IRQ_ERROR)

/* What stopped a ring may stop it again at once. */
#define RECOVERY_DELAY (HZ / 10)

static_assert(ASI_VECTORS == BP_VECTORS);

static u32 asi_causes(struct asi *asi)
{
	u32 status = bp_read32(&asi->bp, ASI_IRQ_STATUS);

	return PCI_POSSIBLE_ERROR(status) ? 0 : status & CAUSES;
}

/* A cause sends no second message until it is acknowledged: no mask needed. */
static irqreturn_t asi_msix(int irq, void *data)
{
	struct asi *asi = data;

	napi_schedule(&asi->napi);
	return IRQ_HANDLED;
}

static irqreturn_t asi_intx(int irq, void *data)
{
	struct asi *asi = data;

	if (!asi_causes(asi))
		return IRQ_NONE;

	bp_write32(&asi->bp, ASI_IRQ_ENABLE, 0);
	return asi_msix(irq, data);
}

static void asi_serve(struct asi *asi, u32 causes)
{
	bp_write32(&asi->bp, ASI_IRQ_STATUS, causes);

	for (unsigned int tc = 0; tc < ASI_CLASSES; tc++) {
		if (causes & ASI_IRQ_SENT(tc))
			asi_sender_poll(asi, tc);
	}
	if (causes & ASI_IRQ_LINK)
		asi_count(asi, ASI_LINK_EVENTS);
	if (causes & (ASI_IRQ_LINK | ASI_IRQ_ROUTES))
		schedule_work(&asi->carrier_work);
	if (causes & CHANGES)
		asi_inbox_changes(asi, causes & CHANGES);
	if (causes & ASI_IRQ_ERROR)
		schedule_delayed_work(&asi->recovery_work, RECOVERY_DELAY);
}

static int asi_poll(struct napi_struct *napi, int budget)
{
	struct asi *asi = container_of(napi, struct asi, napi);
	u32 causes = asi_causes(asi);
	int work = 0;

	if (causes)
		asi_serve(asi, causes);

	/* Each queue has the whole budget, so that none can starve another. */
	for (unsigned int queue = 0; queue < ASI_QUEUES; queue++) {
		int taken = asi_receiver_poll(asi, queue, budget);

		work = max(work, taken);
	}
	if (work < budget && napi_complete_done(napi, work) &&
	    !asi->bp.pdev->msix_enabled)
		bp_write32(&asi->bp, ASI_IRQ_ENABLE, CAUSES);
	return work;
}

/* Starts whichever rings are stopped, and then NAPI. */
static void asi_start(struct asi *asi)
{
	for (unsigned int tc = 0; tc < ASI_CLASSES; tc++)
		asi_sender_start(asi, tc);
	for (unsigned int queue = 0; queue < ASI_QUEUES; queue++)
		asi_receiver_start(asi, queue);
	napi_enable(&asi->napi);
	bp_write32(&asi->bp, ASI_IRQ_ENABLE, CAUSES);

	/* An interrupt may have come while NAPI was off. */
	local_bh_disable();
	napi_schedule(&asi->napi);
	local_bh_enable();
}

static void asi_recover(struct work_struct *work)
{
	struct asi *asi = container_of(work, struct asi, recovery_work.work);

	dev_err_ratelimited(asi_device(asi),
			    "restarting a ring after an error\n");
	asi_count(asi, ASI_RING_RESTARTS);
	napi_disable(&asi->napi);
	asi_start(asi);
}

/*
 * Leaves the card with no interrupt to raise and no memory to reach. It keeps
 * its configuration space, and with that its place in the fabric.
 */
static void asi_quiesce(struct asi *asi)
{
	struct bp_device *bp = &asi->bp;

	bp_write32(bp, ASI_IRQ_ENABLE, 0);
	for (unsigned int tc = 0; tc < ASI_CLASSES; tc++)
		bp_write32(bp, ASI_SEND_RING(tc) + ASI_RING_SIZE, 0);
	for (unsigned int queue = 0; queue < ASI_QUEUES; queue++)
		bp_write32(bp, ASI_RECEIVE_RING(queue) + ASI_RING_SIZE, 0);
	for (unsigned int window = 0; window < ASI_WINDOWS; window++)
		asi_set_window(bp, window, 0, 0, 0);
	for (unsigned int aperture = 0; aperture < ASI_APERTURES; aperture++)
		asi_release_aperture(bp, aperture);
	bp_write32(bp, ASI_IRQ_STATUS, CAUSES);
	asi_flush(asi);
}

/* Their work involves the interface, so it ends before that goes. */
static void asi_stop_events(struct asi *asi)
{
	disable_delayed_work_sync(&asi->recovery_work);
	napi_disable(&asi->napi);
	disable_work_sync(&asi->carrier_work);
}

static int asi_init_card(struct asi *asi, struct pci_dev *pdev)
{
	void __iomem *regs;
	int err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;
	if (pci_resource_len(pdev, BP_REGISTER_BAR) < ASI_BAR_SIZE ||
	    pci_resource_len(pdev, ASI_APERTURE_BAR) <
		    ASI_APERTURES * ASI_APERTURE_SIZE)
		return -ENODEV;
	regs = pcim_iomap_region(pdev, BP_REGISTER_BAR, KBUILD_MODNAME);
	if (IS_ERR(regs))
		return PTR_ERR(regs);
	err = pcim_request_region(pdev, ASI_APERTURE_BAR, KBUILD_MODNAME);
	if (err)
		return err;

	bp_device_init(&asi->bp, pdev, regs);
	dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	asi_quiesce(asi);

	for (unsigned int tc = 0; !err && tc < ASI_CLASSES; tc++)
		err = asi_sender_init(asi, tc);
	return err ?: asi_receivers_init(asi);
}

static int asi_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct net_device *netdev;
	struct asi *asi;
	int err;

	netdev = devm_alloc_etherdev_mqs(dev, sizeof(*asi), ASI_CLASSES, 1);
	if (!netdev)
		return -ENOMEM;
	SET_NETDEV_DEV(netdev, dev);
	asi = netdev_priv(netdev);
	asi->netdev = netdev;
	netif_napi_add(netdev, &asi->napi, asi_poll);
	INIT_DELAYED_WORK(&asi->recovery_work, asi_recover);
	spin_lock_init(&asi->clients_lock);
	INIT_LIST_HEAD(&asi->clients);
	mutex_init(&asi->memory_mutex);
	pci_set_drvdata(pdev, asi);

	err = asi_init_card(asi, pdev);
	if (err)
		return err;
	asi_net_init(asi);
	err = bp_request_irqs(pdev, asi_msix, asi_intx, asi);
	if (err)
		return dev_err_probe(dev, err, "cannot get an interrupt\n");
	err = bp_napi_watch_start(dev, &asi->watch, &asi->napi);
	if (err)
		return err;

	pci_set_master(pdev);
	asi_start(asi);
	err = register_netdev(netdev) ?: asi_chardev_add(asi);
	if (err) {
		asi_stop_events(asi);
		if (netdev->reg_state == NETREG_REGISTERED)
			unregister_netdev(netdev);
		asi_quiesce(asi);
		return err;
	}

	schedule_work(&asi->carrier_work);
	netdev_info(netdev, "node %u, %s\n", asi_local_read(&asi->bp, ASI_NODE),
		    pdev->msix_enabled ? "MSI-X" : "INTx");
	return 0;
}

static void asi_remove(struct pci_dev *pdev)
{
	struct asi *asi = pci_get_drvdata(pdev);

	asi_stop_events(asi);
	unregister_netdev(asi->netdev);
	/* This ends the transfers that files are waiting for. */
	for (unsigned int tc = 0; tc < ASI_CLASSES; tc++)
		asi_sender_stop(asi, tc);
	asi_chardev_remove(asi);
	asi_quiesce(asi);
	pci_clear_master(pdev);
}

static const struct pci_device_id asi_ids[] = {
	{ PCI_DEVICE(BP_PCI_VENDOR, BP_PCI_ASI) }, {}
};
MODULE_DEVICE_TABLE(pci, asi_ids);

static struct pci_driver asi_driver = {
	.name = KBUILD_MODNAME,
	.id_table = asi_ids,
	.probe = asi_probe,
	.remove = asi_remove,
	/* A window must not outlive this kernel. */
	.shutdown = asi_remove,
};
module_pci_driver(asi_driver);

MODULE_DESCRIPTION("Advanced Switching endpoint");
MODULE_LICENSE("GPL");
