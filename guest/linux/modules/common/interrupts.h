/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interrupts of a card with vectors for sending, receiving and events. */
#ifndef BP_INTERRUPTS_H
#define BP_INTERRUPTS_H

#include <linux/interrupt.h>
#include <linux/pci.h>

#define BP_VECTORS 3

/* MSI-X if it is to be had, and otherwise INTx. Both end with the binding. */
static inline int bp_request_irqs_for(struct pci_dev *pdev,
				      const char *const roles[BP_VECTORS],
				      irq_handler_t msix, irq_handler_t intx,
				      void *data)
{
	struct device *dev = &pdev->dev;
	int err;

	err = pci_alloc_irq_vectors(pdev, BP_VECTORS, BP_VECTORS, PCI_IRQ_MSIX);
	if (err < 0) {
		err = pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_INTX);
		if (err < 0)
			return err;
		return devm_request_irq(dev, pci_irq_vector(pdev, 0), intx,
					IRQF_SHARED, KBUILD_MODNAME, data);
	}

	for (unsigned int vector = 0; vector < BP_VECTORS; vector++) {
		const char *name;

		name = devm_kasprintf(dev, GFP_KERNEL, "%s-%s@%s",
				      KBUILD_MODNAME, roles[vector],
				      pci_name(pdev));
		if (!name)
			return -ENOMEM;
		err = devm_request_irq(dev, pci_irq_vector(pdev, vector), msix,
				       0, name, data);
		if (err)
			return err;
	}
	return 0;
}

/* The same, for the usual order of vectors. */
static inline int bp_request_irqs(struct pci_dev *pdev, irq_handler_t msix,
				  irq_handler_t intx, void *data)
{
	static const char *const roles[] = { "send", "receive", "event" };

	return bp_request_irqs_for(pdev, roles, msix, intx, data);
}

#endif
