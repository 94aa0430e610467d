// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "backplane/pci-ids.h"
#include "console.h"
#include "health.h"
#include "links.h"
#include "machine.h"

/* How long a boot waits for a partner to appear, and then to do its share. */
#define PARTNER_GRACE BP_SECOND
#define TRAINING_GRACE (5 * BP_SECOND)

/* No interrupt comes when the far end marks the link as trained. */
#define MARK_POLL (10 * BP_MILLISECOND)

#define append(to, ...)                         \
	snprintf((to).text + strlen((to).text), \
		 sizeof((to).text) - strlen((to).text), __VA_ARGS__)

struct link *links;

struct link_text describe_setting(struct ht_setting setting)
{
	struct link_text words = {};

	append(words, "%u bits", setting.width_in);
	if (setting.width_out != setting.width_in)
		append(words, " in, %u out", setting.width_out);
	append(words, " at %u MHz", setting.mhz);
	return words;
}

struct link_text describe_training(const struct ht_report *report)
{
	struct link_text words = {};

	if (report->applied)
		append(words, "trained from %s to %s by %s",
		       describe_setting(report->from).text,
		       describe_setting(report->to).text,
		       ht_method_name(report->method));
	else
		append(words, "trained, staying at %s",
		       describe_setting(report->to).text);
	if (!ht_same_setting(report->to, report->best))
		append(words, "; the wire fails %s",
		       describe_setting(report->best).text);
	return words;
}

struct link_text describe_errors(const struct link *link)
{
	unsigned int errors = ht_link_errors(&link->ht);
	struct link_text words = {};

	if (errors)
		append(words, "; errors:");
	for (unsigned int error = 0; error < HT_ERR_COUNT; error++) {
		if (errors & BP_BIT(error))
			append(words, " %s", ht_error_name(error));
	}
	return words;
}

/* Says what a training did or why it failed, and any other news. */
static void link_log(struct link *link, enum ht_result result)
{
	enum ht_state state = ht_link_state(&link->ht);
	struct ht_setting active = ht_link_active(&link->ht);
	bool up = state == HT_STATE_TRAINED && active.mhz;

	if (result == HT_OK) {
		log_line("%s: %s", link->name,
			 describe_training(&link->ht.report).text);
		link->said_up = true;
		link->said_setting = link->ht.report.to;
	} else if (result != HT_NOT_NOW && result != link->said_failure) {
		log_line("%s: not trained: %s", link->name,
			 ht_result_text(result));
		link->said_failure = result;
	}

	if (up) {
		if (!link->said_up ||
		    !ht_same_setting(active, link->said_setting))
			log_line("%s: up, %s%s", link->name,
				 describe_setting(active).text,
				 describe_errors(link).text);
		link->said_up = true;
		link->said_setting = active;
		link->said_failure = HT_OK;
	} else if (link->said_up && state != HT_STATE_INITIALIZING &&
		   state != HT_STATE_TRAINED) {
		log_line("%s: %s", link->name, ht_state_name(state));
		link->said_up = false;
	}
}

static void maintain(struct task *task)
{
	struct link *link = container_of(task, struct link, task);

	link_log(link, HT_NOT_NOW);
	link_log(link, ht_link_maintain(&link->ht));
	if (link->ht.retry_at)
		task->due = MIN(task->due, link->ht.retry_at);
}

static void link_interrupt(void *context)
{
	struct link *link = context;

	if (ht_link_acknowledge(link->ht.dev) & HT_IRQ_MAINTAIN)
		task_wake(&link->task);
}

bool link_await_trained(struct link *link, uint64_t deadline)
{
	while (ht_link_state(&link->ht) != HT_STATE_TRAINED) {
		uint64_t poll = bp_now_us() + MARK_POLL;

		if (!idle_until(MIN(deadline, poll)) &&
		    (bp_now_us() >= deadline || console_interrupted()))
			return false;
	}
	return true;
}

static bool has_host(const struct link *link)
{
	return link->ht.host ||
	       ht_link_state(&link->ht) != HT_STATE_UNTRAINED ||
	       bp_read32(link->ht.dev, HT_STATUS) & HT_STATUS_FAR_IS_HOST;
}

static void settle(struct link *link, uint64_t start)
{
	link_await_trained(link, start + PARTNER_GRACE);
	if (ht_link_state(&link->ht) != HT_STATE_NO_PARTNER && has_host(link) &&
	    !link->said_failure)
		link_await_trained(link, start + TRAINING_GRACE);

	link_log(link, HT_NOT_NOW);
	if (!link->said_up && !link->said_failure)
		log_line("%s: %s", link->name,
			 ht_state_name(ht_link_state(&link->ht)));
}

void links_init(void)
{
	struct link **last = &links, *link;
	uint64_t start = bp_now_us();

	for (struct bp_device *dev = pci_devices; dev; dev = dev->next) {
		if (!pci_is(dev, BP_PCI_HT_LINK))
			continue;

		link = allocate(sizeof(*link));
		link->name = dev->name;
		task_add(&link->task, maintain);
		task_wake(&link->task);
		health_connect(dev, link_interrupt, link);
		ht_link_open(&link->ht, dev,
			     pci_find_capability(dev, HT_CAP_ID),
			     HT_BY_WARM_RESET);
		*last = link;
		last = &link->next;
	}

	for (link = links; link; link = link->next)
		settle(link, start);
}
