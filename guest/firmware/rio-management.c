// SPDX-License-Identifier: GPL-2.0-or-later
/* The task that runs the portable host, or for an agent learns the fabric. */
#include <string.h>

#include "rio.h"

#define RELEARN_PAUSE (100 * BP_MILLISECOND)

struct node_label rio_device_label(const struct srio_device *device)
{
	struct node_label label;

	if (device->known)
		snprintf(label.text, sizeof(label.text), "%s",
			 device->known->name);
	else if (device->parent)
		snprintf(label.text, sizeof(label.text), "tag:%u",
			 device->number);
	else
		snprintf(label.text, sizeof(label.text), "local");
	return label;
}

struct node_label rio_port_label(const struct srio_device *device,
				 unsigned int port)
{
	struct node_label label = rio_device_label(device);
	size_t length = strlen(label.text);

	if (srio_is_switch(device))
		snprintf(label.text + length, sizeof(label.text) - length,
			 ".%u", port);
	return label;
}

struct node_label rio_id_label(struct rio *rio, uint32_t id)
{
	const struct srio_device *device = srio_endpoint_with(rio->fabric, id);
	uint32_t group = (id - srio_group_id(rio->fabric, 0)) / SREP_VIRTUALS;
	struct node_label label;

	if (group < SRIO_GROUPS)
		snprintf(label.text, sizeof(label.text), "@%u", group);
	else if (!device || !device->known)
		snprintf(label.text, sizeof(label.text), "id:0x%x", id);
	else if (id == device->id)
		return rio_device_label(device);
	else
		snprintf(label.text, sizeof(label.text), "%s/%u",
			 device->known->name, id - device->id);
	return label;
}

unsigned int rio_node_of(const struct rio *rio,
			 const struct srio_device *device)
{
	if (srio_is_switch(device) || (rio->fabric->known && !device->known))
		return MAX_NODES;
	return device->known ? device->known->node
			     : srio_block_of(rio->fabric, device->id);
}

static void note_ids(struct rio *rio)
{
	for (unsigned int node = 0; node < MAX_MEMBERS; node++)
		rio->ids[node] = SRIO_NO_ID;
	srio_for_each(device, rio->fabric) {
		unsigned int node = rio_node_of(rio, device);

		if (node < MAX_MEMBERS &&
		    (rio->ids[node] == SRIO_NO_ID || !device->parent))
			rio->ids[node] = device->id;
	}
}

static void log_census(struct rio *rio, const char *verb)
{
	unsigned int endpoints = 0, switches = 0;

	srio_for_each(device, rio->fabric) {
		switches += srio_is_switch(device);
		endpoints += !srio_is_switch(device);
	}
	log_line("%s: host %u has %s %u endpoints and %u switch%s", rio->name,
		 rio->host.settings.number, verb, endpoints, switches,
		 switches == 1 ? "" : "es");
	note_ids(rio);
}

static void tell(struct srio_host *host, enum srio_news news,
		 struct srio_device *at, unsigned int port)
{
	static const char *const port_news[] = {
		[SRIO_NEWS_REMOVED] = "its device is removed",
		[SRIO_NEWS_INSERTED] = "a device is inserted",
		[SRIO_NEWS_REALIGNED] = "ackIDs realigned",
		[SRIO_NEWS_PORT_RESET] = "ackIDs realigned by reset-port",
		[SRIO_NEWS_SILENT] = "its device does not answer",
		[SRIO_NEWS_MISWIRED] = "not wired as in the known topology",
	};
	struct rio *rio = container_of(host, struct rio, host);
	unsigned int own = host->settings.number;
	unsigned int rival =
		(uint16_t)(host->rival - srio_first_id(host->fabric)) >>
		host->fabric->virtual_bits;

	switch (news) {
	case SRIO_NEWS_LOST:
		log_line("%s: host %u has lost to host %u, and waits",
			 rio->name, own, rival);
		break;
	case SRIO_NEWS_TAKES_OVER:
		log_line("%s: host %u has not finished; host %u takes over",
			 rio->name, rival, own);
		break;
	case SRIO_NEWS_RESIGNS:
		log_line(
			"%s: there is another host %u, so this is now an agent",
			rio->name, own);
		break;
	case SRIO_NEWS_ENUMERATED:
		log_census(rio, host->settings.is_static ? "configured"
							 : "enumerated");
		break;
	case SRIO_NEWS_LEARNED:
		log_census(rio, "learned");
		break;
	case SRIO_NEWS_STALLED:
		log_line("%s: host %u stalls with %u locks", rio->name, own,
			 host->locks);
		break;
	case SRIO_NEWS_FAILED:
		log_line("%s: enumeration failed: %s", rio->name,
			 host->failure);
		break;
	case SRIO_NEWS_DEGRADED:
		rio_log_trouble(rio, at, port, "degraded");
		break;
	case SRIO_NEWS_ISOLATED:
		rio_log_trouble(rio, at, port, "failed, and is isolated");
		break;
	default:
		log_line("%s: %s: %s", rio->name, rio_port_label(at, port).text,
			 port_news[news]);
	}
}

static bool is_agent(const struct rio *rio)
{
	return rio->host.state == SRIO_AGENT;
}

bool rio_is_winner(const struct rio *rio)
{
	return rio->host.state == SRIO_WINNER;
}

static void act_as_agent(struct rio *rio)
{
	struct srio_fabric *fabric = rio->fabric;

	if (!srio_is_enumerated(fabric))
		return;
	srio_adopt_identity(fabric);
	if (!rio->view_wanted || !srio_link_is_up(fabric))
		return;
	/* A write that comes meanwhile clears it again. */
	rio->has_view = true;
	rio->has_view &= srio_learn(fabric, true);
	rio->view_wanted = !rio->has_view;
	if (rio->has_view)
		note_ids(rio);
	else
		rio->manager.due = bp_now_us() + RELEARN_PAUSE;
}

static void note_own_number(struct rio *rio)
{
	const struct srio_fabric *fabric = rio->fabric;

	rio->transport.node = fabric->known
				      ? fabric->known->node
				      : srio_block_of(fabric, fabric->own_id);
}

static void manage(struct task *task)
{
	struct rio *rio = container_of(task, struct rio, manager);
	struct srio_fabric *fabric = rio->fabric;

	if (rio->needs_realigning) {
		rio->needs_realigning = false;
		fabric->failure = NULL;
		srio_realign(&rio->host, &rio->own_port, 0);
	}
	if (is_agent(rio)) {
		act_as_agent(rio);
	} else {
		uint64_t due = srio_host_step(&rio->host);

		task->due = MIN(task->due, due);
	}
	rio_select_virtuals(rio);
	note_own_number(rio);
}

void rio_management_hear(struct rio *rio, uint32_t causes)
{
	if (!(causes & (SREP_IRQ_LINK | SREP_IRQ_CONFIGURED | SREP_IRQ_RESET)))
		return;
	rio->has_view = false;
	rio->host.has_learned = false;
	if (causes & (SREP_IRQ_LINK | SREP_IRQ_RESET)) {
		rio->host.link_is_new = true;
		srio_host_review(&rio->host);
	}
	task_wake(&rio->manager);
}

void rio_forget_view(struct rio *rio)
{
	rio->has_view = false;
	rio->host.has_learned = false;
	rio->view_wanted = true;
	task_wake(&rio->manager);
}

bool rio_is_settled(struct rio *rio)
{
	const struct srio_host *host = &rio->host;

	if (!rio->manager.due || !srio_link_is_up(rio->fabric) ||
	    !srio_is_enumerated(rio->fabric))
		return false;
	return is_agent(rio) ||
	       (host->state == SRIO_STANDBY && host->has_learned) ||
	       (rio_is_winner(rio) && !host->round_wanted);
}

static bool give_up(struct rio *rio)
{
	const char *reason = rio->fabric->failure;

	if (!srio_link_is_up(rio->fabric))
		reason = "the link is down";
	else if (rio->host.state == SRIO_WAITING)
		reason = "a higher host has not finished";
	else if (!is_agent(rio) && rio->host.state != SRIO_STANDBY)
		reason = rio->host.failure ?: "enumeration has not ended";
	else if (!srio_is_enumerated(rio->fabric))
		reason = "no host has enumerated it";
	if (!console_interrupted())
		print_error("%s: %s", rio->name, reason ?: "gave up waiting");
	return false;
}

bool rio_await_settled(struct rio *rio, uint64_t deadline)
{
	/* The registers may be ahead of their interrupt. */
	task_wake(&rio->manager);
	idle_poll();
	while (!rio_is_settled(rio)) {
		if (rio->host.state == SRIO_REFUSED ||
		    rio->host.state == SRIO_STALLED || !idle_until(deadline))
			return give_up(rio);
	}
	return true;
}

bool rio_await_view(struct rio *rio, uint64_t deadline)
{
	if (!rio_await_settled(rio, deadline))
		return false;
	while (is_agent(rio) && !rio->has_view) {
		if (!rio->view_wanted)
			rio_forget_view(rio);
		if (!idle_until(deadline)) {
			rio->view_wanted = false;
			return give_up(rio);
		}
	}
	return true;
}

void rio_management_start(struct rio *rio)
{
	struct srio_fabric *fabric = allocate_pages(sizeof(*fabric));
	bool is_host;

	memset(fabric, 0, offsetof(struct srio_fabric, ranked));
	fabric->ring = &rio->rings[RIO_RING_MANAGER];
	rio->fabric = fabric;
	rio->host.fabric = fabric;
	rio->host.tell = tell;
	rio->host.thresholds = rio_default_thresholds;
	is_host = rio_read_role(rio);
	rio->own_port.known = fabric->known;
	srio_identify(fabric, &rio->own_port);
	note_ids(rio);
	note_own_number(rio);

	task_add(&rio->manager, manage);
	rio->manager.patient = true;
	task_wake(&rio->manager);
	if (is_host)
		srio_host_start(&rio->host);
	log_line("%s: RapidIO %s", rio->name, is_host ? "host" : "agent");
}
