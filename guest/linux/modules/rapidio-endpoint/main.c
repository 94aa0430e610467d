// SPDX-License-Identifier: GPL-2.0-or-later
/* rapidio-endpoint: the PCI function, and its life as an mport. */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "backplane/pci-ids.h"
#include "srep.h"

/*
 * rio_mport_cdev's open files go on using an mport that has been removed, so
 * each stays until the module goes. The core never uses a number twice.
 */
static struct srep *registered[RIO_MAX_MPORTS];

static struct rio_ops srep_ops = {
	.lcread = srep_local_read,
	.lcwrite = srep_local_write,
	.cread = srep_remote_read,
	.cwrite = srep_remote_write,
	.query_mport = srep_query,
	.dsend = srep_ring_doorbell,
	.pwenable = srep_enable_port_writes,
	.open_outb_mbox = srep_open_outbox,
	.close_outb_mbox = srep_close_outbox,
	.add_outb_message = srep_add_message,
	.open_inb_mbox = srep_open_inbox,
	.close_inb_mbox = srep_close_inbox,
	.add_inb_buffer = srep_add_buffer,
	.get_inb_message = srep_get_message,
	.map_inb = srep_map_window,
	.unmap_inb = srep_unmap_window,
};

static void srep_free(struct kref *users)
{
	struct srep *srep = container_of(users, struct srep, users);

	if (srep->bp.regs)
		pci_iounmap(srep->bp.pdev, srep->bp.regs);
	pci_dev_put(srep->bp.pdev);
	kfree(srep->channels);
	kvfree(srep);
}

static void srep_put(void *data)
{
	struct srep *srep = data;

	kref_put(&srep->users, srep_free);
}

static void srep_release_mport(struct device *dev)
{
	srep_put(to_srep(to_rio_mport(dev)));
}

/*
 * Leaves the device with no interrupt to raise and no memory to reach. It
 * keeps its standard registers, and with those its place in the fabric.
 */
static void srep_quiesce(struct srep *srep)
{
	struct bp_device *bp = &srep->bp;

	bp_write32(bp, SREP_IRQ_ENABLE, 0);
	for (unsigned int ring = 0; ring < SREP_SEND_RINGS; ring++)
		bp_write32(bp, SREP_SEND_RING(ring) + SREP_RING_SIZE, 0);
	for (unsigned int ring = 0; ring < SREP_VIRTUALS * SREP_QUEUES; ring++)
		bp_write32(bp, SREP_RECEIVE_RING(0, ring) + SREP_RING_SIZE, 0);
	for (unsigned int window = 0; window < SREP_WINDOWS; window++)
		srep_set_window(bp, window, 0, 0, 0, 0);
	bp_write32(bp, SREP_SELECT, 0);
	bp_write32(bp, SREP_IRQ_STATUS, U32_MAX);
	pci_clear_master(bp->pdev);
}

/* All of this is undone when the binding ends. */
static int srep_init_device(struct srep *srep)
{
	struct pci_dev *pdev = srep->bp.pdev;
	int err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;
	if (pci_resource_len(pdev, BP_REGISTER_BAR) < SREP_BAR_SIZE)
		return -ENODEV;
	err = pcim_request_region(pdev, BP_REGISTER_BAR, KBUILD_MODNAME);
	if (err)
		return err;
	srep->bp.regs = pci_iomap(pdev, BP_REGISTER_BAR, 0);
	if (!srep->bp.regs)
		return -ENOMEM;
	if (PCI_POSSIBLE_ERROR(bp_read32(&srep->bp, SREP_IRQ_ENABLE)))
		return -ENODEV;

	dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	srep_quiesce(srep);
	spin_lock_init(&srep->window_lock);
	srep_mailboxes_init(srep);
	return srep_senders_init(srep) ?: srep_signals_init(srep)
				       ?: srep_events_init(srep);
}

static int srep_init_mport(struct srep *srep)
{
	struct rio_mport *mport = &srep->mport;
	u32 serial = bp_read32(&srep->bp, SRIO_SERIAL_BLOCK);
	int err = rio_mport_initialize(mport);

	if (err)
		return err;
	mport->ops = &srep_ops;
	mport->phys_efptr = SRIO_SERIAL_BLOCK;
	mport->phys_rmap = serial & SRIO_BLOCK_MAP_2 ? 2 : 1;
	mport->dev.parent = srep_device(srep);
	mport->dev.release = srep_release_mport;
	snprintf(mport->name, sizeof(mport->name), "%s(%s)", KBUILD_MODNAME,
		 pci_name(srep->bp.pdev));
	INIT_LIST_HEAD(&mport->dbells);
	rio_init_dbell_res(&mport->riores[RIO_DOORBELL_RESOURCE], 0, U16_MAX);
	rio_init_mbox_res(&mport->riores[RIO_INB_MBOX_RESOURCE], 0,
			  RIO_MAX_MBOX - 1);
	rio_init_mbox_res(&mport->riores[RIO_OUTB_MBOX_RESOURCE], 0,
			  RIO_MAX_MBOX - 1);
	return 0;
}

/*
 * A host that is bound again has a new number, for which `hdid` has no entry.
 * It discovers the fabric that it had enumerated, and goes on tending it.
 */
static void srep_take_role(struct srep *srep)
{
	u32 general = bp_read32(&srep->bp, SREP_SERIAL(GENERAL));

	srep->is_host =
		srep->mport.host_deviceid >= 0 || (general & SRIO_GENERAL_HOST);
	if (srep->mport.host_deviceid >= 0)
		srep_become_host(srep);
	else if (srep->is_host)
		rio_pw_enable(&srep->mport, 1);
}

/* Every later call from a client fails, or does nothing. */
static void srep_stop(struct srep *srep)
{
	/* rionet has just rung its farewells. */
	srep_sender_drain(&srep->senders[SREP_FOR_DOORBELLS]);
	for (unsigned int number = 0; number < SREP_SENDERS; number++)
		srep_sender_close(&srep->senders[number]);
	srep_inboxes_apply(srep, srep_receiver_stop);
	srep_windows_close(srep);
	srep_quiesce(srep);
}

static int srep_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct srep *srep = kvzalloc(sizeof(*srep), GFP_KERNEL);
	struct device *dev = &pdev->dev;
	int err;

	if (!srep)
		return -ENOMEM;
	kref_init(&srep->users);
	bp_device_init(&srep->bp, pci_dev_get(pdev), NULL);
	pci_set_drvdata(pdev, srep);
	err = devm_add_action_or_reset(dev, srep_put, srep);
	if (err)
		return err;

	err = srep_init_device(srep);
	if (err)
		return dev_err_probe(dev, err, "cannot set up the device\n");
	err = srep_init_mport(srep) ?: srep_dma_register(srep);
	if (err) {
		srep_quiesce(srep);
		return dev_err_probe(dev, err, "cannot set up an mport\n");
	}

	pci_set_master(pdev);
	srep_events_start(srep);
	srep_signals_start(srep);
	srep_take_role(srep);

	/* For srep_release_mport(), which a failure calls too. */
	kref_get(&srep->users);
	err = rio_register_mport(&srep->mport);
	if (err) {
		srep_events_stop(srep);
		srep_dma_unregister(srep);
		srep_stop(srep);
		return err;
	}
	get_device(&srep->mport.dev);
	registered[srep->mport.id] = srep;
	dev_info(dev, "mport %u, %s\n", srep->mport.id,
		 pdev->msix_enabled ? "MSI-X" : "INTx");
	return 0;
}

static void srep_remove(struct pci_dev *pdev)
{
	struct srep *srep = pci_get_drvdata(pdev);

	/* Clients can still send as they leave, but hear nothing more. */
	srep_events_stop(srep);
	srep_dma_stop(srep);
	rio_unregister_mport(&srep->mport);
	for (int mbox = 0; mbox < RIO_MAX_MBOX; mbox++) {
		rio_release_inb_mbox(&srep->mport, mbox);
		rio_release_outb_mbox(&srep->mport, mbox);
	}
	srep_dma_unregister(srep);
	srep_stop(srep);
}

/* A window must not outlive this kernel. */
static void srep_shutdown(struct pci_dev *pdev)
{
	struct srep *srep = pci_get_drvdata(pdev);

	srep_events_stop(srep);
	srep_dma_stop(srep);
	srep_stop(srep);
}

static const struct pci_device_id srep_ids[] = {
	{ PCI_DEVICE(BP_PCI_VENDOR, BP_PCI_RAPIDIO) }, {}
};
MODULE_DEVICE_TABLE(pci, srep_ids);

static struct pci_driver srep_driver = {
	.name = KBUILD_MODNAME,
	.id_table = srep_ids,
	.probe = srep_probe,
	.remove = srep_remove,
	.shutdown = srep_shutdown,
};

static int __init srep_init(void)
{
	return pci_register_driver(&srep_driver);
}
module_init(srep_init);

static void __exit srep_exit(void)
{
	pci_unregister_driver(&srep_driver);
	for (unsigned int id = 0; id < RIO_MAX_MPORTS; id++) {
		if (registered[id])
			put_device(&registered[id]->mport.dev);
	}
}
module_exit(srep_exit);

MODULE_DESCRIPTION("RapidIO mport driver for rapidio-endpoint");
MODULE_LICENSE("GPL");
