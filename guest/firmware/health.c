// SPDX-License-Identifier: GPL-2.0-or-later
#include "console.h"
#include "health.h"
#include "machine.h"
#include "tasks.h"

struct watch {
	struct task task;
	struct bp_device *dev;
	interrupt_handler *handler;
	void *context;
};

static struct bp_device *in_use;

void health_condemn(struct bp_device *dev, const char *trouble)
{
	if (dev->trouble)
		return;
	dev->trouble = trouble;
	log_line("%s: %s; reboot this node", dev->name, trouble);
	if (dev == in_use)
		console_interrupt();
}

static void look_for_removal(struct bp_device *dev)
{
	if (dev->is_watched && pci_was_removed(dev))
		health_condemn(dev, "the device was removed");
}

/* All at the same moment, so that an idle node wakes only once. */
static uint64_t next_second(void)
{
	return (bp_now_us() / BP_SECOND + 1) * BP_SECOND;
}

static void look(struct task *task)
{
	struct watch *watch = container_of(task, struct watch, task);

	look_for_removal(watch->dev);
	if (!watch->dev->trouble) {
		watch->handler(watch->context);
		task->due = next_second();
	}
}

void health_connect(struct bp_device *dev, interrupt_handler *handler,
		    void *context)
{
	struct watch *watch = allocate(sizeof(*watch));

	*watch = (struct watch){ {}, dev, handler, context };
	pci_connect(dev, handler, context);
	dev->is_watched = true;
	task_add(&watch->task, look);
	watch->task.due = next_second();
}

bool health_allows(struct bp_device *dev)
{
	look_for_removal(dev);
	if (!in_use || !in_use->trouble)
		in_use = dev;
	return !dev->trouble;
}

bool health_fails_command(void)
{
	struct bp_device *dev = in_use;

	in_use = NULL;
	if (!dev || !dev->trouble)
		return false;
	print_error("%s: %s; reboot this node", dev->name, dev->trouble);
	return true;
}
