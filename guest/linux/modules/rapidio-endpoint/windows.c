// SPDX-License-Identifier: GPL-2.0-or-later
/* Inbound windows. */
#include <linux/module.h>

#include "srep.h"

#define ALIGNMENT 8
#define ACCESS (SREP_ALLOW_READ | SREP_ALLOW_WRITE | SREP_ALLOW_ATOMIC)

static void program(struct srep *srep, unsigned int number)
{
	const struct srep_window *window = &srep->windows[number];

	srep_set_window(&srep->bp, number, window->local, window->address,
			window->size,
			window->size && !srep->windows_closed ? ACCESS : 0);
	/* Its memory may be freed next, so push those writes through. */
	bp_read32(&srep->bp, SREP_WINDOW(number) + SREP_WINDOW_ACCESS);
}

static bool overlaps(const struct srep_window *window, u64 address, u64 size)
{
	return window->size && (address - window->address < window->size ||
				window->address - address < size);
}

int srep_map_window(struct rio_mport *mport, dma_addr_t local, u64 address,
		    u64 size, u32 flags)
{
	struct srep *srep = to_srep(mport);
	int vacant = -1;

	guard(spinlock_irqsave)(&srep->window_lock);

	if (srep->windows_closed || !srep_is_present(srep))
		return -ENODEV;
	if (!IS_ALIGNED(local | address, ALIGNMENT) || size > U32_MAX ||
	    !srep_can_address(srep, 0, address, size))
		return -EINVAL;
	for (int number = SREP_WINDOWS - 1; number >= 0; number--) {
		if (overlaps(&srep->windows[number], address, size))
			return -EBUSY;
		if (!srep->windows[number].size)
			vacant = number;
	}
	if (vacant < 0)
		return -ENOSPC;

	/* rio_mport_cdev unmaps at munmap(), even if the mport has gone. */
	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	srep->windows[vacant] = (struct srep_window){ local, address, size };
	program(srep, vacant);
	return 0;
}

void srep_unmap_window(struct rio_mport *mport, dma_addr_t local)
{
	struct srep *srep = to_srep(mport);

	guard(spinlock_irqsave)(&srep->window_lock);

	for (unsigned int number = 0; number < SREP_WINDOWS; number++) {
		struct srep_window *window = &srep->windows[number];

		if (window->size && window->local == local) {
			*window = (struct srep_window){};
			/* By then the device may be another binding's. */
			if (!srep->windows_closed)
				program(srep, number);
			module_put(THIS_MODULE);
			return;
		}
	}
}

void srep_windows_restore(struct srep *srep)
{
	guard(spinlock_irqsave)(&srep->window_lock);

	for (unsigned int number = 0; number < SREP_WINDOWS; number++)
		program(srep, number);
}

void srep_windows_close(struct srep *srep)
{
	scoped_guard(spinlock_irqsave, &srep->window_lock)
		srep->windows_closed = true;
	srep_windows_restore(srep);
}
