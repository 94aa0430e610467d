// SPDX-License-Identifier: GPL-2.0-or-later
#include <libfdt.h>

#include "console.h"
#include "interrupts.h"
#include "machine.h"

#define CAUSE_MACHINE_TIMER 7
#define CAUSE_MACHINE_EXTERNAL 11

/* Older assemblers lack the names of the AIA's CSRs. */
#define imsic_write(reg, value)                         \
	do {                                            \
		csr_write(0x350, reg);	 /* miselect */ \
		csr_write(0x351, value); /* mireg */    \
	} while (0)
#define imsic_claim(top) asm volatile("csrrw %0, 0x35c, zero" : "=r"(top))

#define IMSIC_DELIVERY 0x70
#define IMSIC_THRESHOLD 0x72
#define IMSIC_ENABLE 0xc0
#define IMSIC_TOP_IDENTITY BP_MASK(26, 16)
#define IMSIC_IDENTITIES 64 /* every IMSIC has these; 0 stands for none */
#define IMSIC_PAGE_SHIFT 12

#define APLIC_DOMAIN 0x0000
#define APLIC_DOMAIN_MSI BP_BIT(2)
#define APLIC_DOMAIN_ENABLE BP_BIT(8)
#define APLIC_SOURCE(source) (4 * (source))
#define APLIC_SOURCE_LEVEL_HIGH 6
#define APLIC_MSI_PAGE 0x1bc0
#define APLIC_ENABLE_NUMBER 0x1edc
#define APLIC_TARGET(source) (0x3000 + 4 * (source))

/* With more devices than identities, several share one. */
static struct connection {
	interrupt_handler *handler;
	void *context;
	struct connection *next;
} * identities[IMSIC_IDENTITIES];

static unsigned int connected;
static uintptr_t imsic, aplic;

/* The tree has a controller for each privilege level; CELL tells them apart. */
static int find_controller(const char *compatible, const char *property,
			   unsigned int cell, uint32_t value)
{
	int node = machine_find(compatible);

	while (machine_cell(node, property, cell) != value) {
		node = machine_find_next(node, compatible);
		if (node < 0)
			panic("the device tree has no %s for machine mode",
			      compatible);
	}
	return node;
}

void interrupts_init(void)
{
	int node = find_controller("riscv,imsics", "interrupts-extended", 1,
				   CAUSE_MACHINE_EXTERNAL);

	imsic = machine_address(node);
	aplic = machine_address(
		find_controller("riscv,aplic", "msi-parent", 0,
				fdt_get_phandle(machine_tree, node)));

	/* Neither controller forgets the previous boot. */
	imsic_write(IMSIC_ENABLE, ~0ULL);
	imsic_write(IMSIC_THRESHOLD, 0);
	imsic_write(IMSIC_DELIVERY, 1);
	mmio_write(aplic + APLIC_MSI_PAGE, 4, imsic >> IMSIC_PAGE_SHIFT);
	mmio_write(aplic + APLIC_DOMAIN, 4,
		   APLIC_DOMAIN_ENABLE | APLIC_DOMAIN_MSI);
	csr_write(mie,
		  BP_BIT(CAUSE_MACHINE_TIMER) | BP_BIT(CAUSE_MACHINE_EXTERNAL));
}

struct msi_message interrupt_connect(interrupt_handler *handler, void *context)
{
	unsigned int identity = 1 + connected++ % (IMSIC_IDENTITIES - 1);
	struct connection *added = allocate(sizeof(*added));

	*added = (struct connection){ handler, context, identities[identity] };
	identities[identity] = added;
	return (struct msi_message){ .address = imsic, .data = identity };
}

void interrupt_connect_wire(unsigned int source, interrupt_handler *handler,
			    void *context)
{
	mmio_write(aplic + APLIC_SOURCE(source), 4, APLIC_SOURCE_LEVEL_HIGH);
	mmio_write(aplic + APLIC_TARGET(source), 4,
		   interrupt_connect(handler, context).data);
	mmio_write(aplic + APLIC_ENABLE_NUMBER, 4, source);
}

bool interrupts_dispatch(void)
{
	unsigned int round;

	/* The bound keeps a storm from starving the caller. */
	for (round = 0; round < IMSIC_IDENTITIES; round++) {
		uint64_t top, identity;

		imsic_claim(top);
		identity = BP_GET(IMSIC_TOP_IDENTITY, top);
		if (!identity)
			break;
		for (struct connection *at = identities[identity]; at;
		     at = at->next)
			at->handler(at->context);
	}
	return round > 0;
}
