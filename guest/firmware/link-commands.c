// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "health.h"
#include "links.h"
#include "monitor.h"

/* Does ACT to the link that NAME names, or else to each. */
static enum status for_links(const char *name, const void *how,
			     enum status (*act)(struct link *link,
						const void *how))
{
	enum status status = STATUS_OK;
	bool found = false;

	for (struct link *link = links; link; link = link->next) {
		if (name && strcmp(name, link->name))
			continue;
		found = true;
		if (!health_allows(link->ht.dev) || act(link, how) != STATUS_OK)
			status = STATUS_FAILED;
	}
	if (found)
		return status;
	if (name)
		print_error("no link '%s'; 'link' lists them", name);
	else
		print_error("this node has no ht-link");
	return STATUS_USAGE;
}

/* Keeps the background training away, until hand_back(). */
static struct ht_link *take_over(struct link *link)
{
	link->task.held = true;
	return &link->ht;
}

static enum status hand_back(struct link *link, enum ht_result result)
{
	link->task.held = false;
	task_wake(&link->task);
	if (result == HT_OK)
		return STATUS_OK;
	print_error("%s: %s", link->name, ht_result_text(result));
	return STATUS_FAILED;
}

static enum status show_one(struct link *link, const void *unused)
{
	struct ht_setting active = ht_link_active(&link->ht);

	print("%s: %s, %s", link->name, link->ht.host ? "host" : "slave",
	      ht_state_name(ht_link_state(&link->ht)));
	if (active.mhz)
		print(", %s", describe_setting(active).text);
	print("%s\n", describe_errors(link).text);
	return STATUS_OK;
}

static enum status show(const struct arguments *args)
{
	return for_links(args->words[0], NULL, show_one);
}

static enum status wait_one(struct link *link, const void *deadline)
{
	if (link_await_trained(link, *(const uint64_t *)deadline))
		return show_one(link, NULL);
	print_error("%s is still %s", link->name,
		    ht_state_name(ht_link_state(&link->ht)));
	return STATUS_FAILED;
}

static enum status wait(const struct arguments *args)
{
	uint64_t deadline;

	if (!parse_deadline(args, &deadline))
		return STATUS_USAGE;
	return for_links(args->words[0], &deadline, wait_one);
}

struct training {
	bool has_method;
	unsigned int method;
	struct ht_limit limit;
};

static enum status train_one(struct link *link, const void *how)
{
	const struct training *training = how;
	struct ht_link *ht = take_over(link);
	enum ht_result result;

	if (training->has_method)
		ht->method = training->method;
	result = ht_link_retrain(ht, training->limit);
	if (result == HT_OK)
		print("%s: %s\n", link->name,
		      describe_training(&ht->report).text);
	return hand_back(link, result);
}

static enum status train(const struct arguments *args)
{
	struct training training = { .has_method = option(args, "--by") };
	uint64_t mhz = ht_frequency_mhz(HT_FREQUENCY_CODES - 1);
	unsigned int doublings = 4;

	if (!parse_choice(option(args, "--by"), "--by", "warm|ldtstop",
			  &training.method) ||
	    !parse_choice(option(args, "--width"), "--width", "2|4|8|16|32",
			  &doublings) ||
	    !parse_number(option(args, "--mhz"), "--mhz", ht_frequency_mhz(0),
			  mhz, &mhz))
		return STATUS_USAGE;

	training.limit = (struct ht_limit){ 2 << doublings, mhz };
	return for_links(args->words[0], &training, train_one);
}

static enum status reset_one(struct link *link, const void *signal)
{
	enum ht_result result =
		ht_link_pulse(take_over(link), *(const uint32_t *)signal);

	if (result == HT_OK)
		show_one(link, NULL);
	return hand_back(link, result);
}

static enum status reset(const struct arguments *args)
{
	static const uint32_t signals[] = { HT_SIGNAL_RESET, HT_SIGNAL_LDTSTOP,
					    HT_SIGNAL_COLD };
	unsigned int choice = 0;

	if (!parse_choice(option(args, "--by"), "--by", "warm|ldtstop|cold",
			  &choice))
		return STATUS_USAGE;
	return for_links(args->words[0], &signals[choice], reset_one);
}

static enum status clear_one(struct link *link, const void *unused)
{
	ht_link_clear_errors(&link->ht);
	return STATUS_OK;
}

static enum status clear(const struct arguments *args)
{
	return for_links(args->words[0], NULL, clear_one);
}

struct access {
	bool write;
	unsigned int size;
	uint64_t offset, value;
};

static enum status near_one(struct link *link, const void *how)
{
	const struct access *access = how;

	if (access->offset >= link->ht.near.size) {
		print_error("%s: the capability ends at 0x%x", link->name,
			    link->ht.near.size);
		return STATUS_FAILED;
	}
	if (access->write)
		ht_near_write(&link->ht, access->offset, access->size,
			      access->value);
	else
		print("0x%x\n",
		      ht_near_read(&link->ht, access->offset, access->size));
	return STATUS_OK;
}

static enum status far_one(struct link *link, const void *how)
{
	const struct access *access = how;
	struct ht_link *ht = take_over(link);
	enum ht_result result;
	uint32_t value;

	if (access->write)
		return hand_back(link,
				 ht_far_write(ht, access->offset, access->size,
					      access->value));
	result = ht_far_read(ht, access->offset, access->size, &value);
	if (result == HT_OK)
		print("0x%x\n", value);
	return hand_back(link, result);
}

static enum status access_end(const struct arguments *args,
			      enum status (*act)(struct link *, const void *))
{
	struct access access = { .write = args->words[2] };

	if (!parse_number(args->words[1], "OFFSET", 0, HT_SLAVE_SIZE - 1,
			  &access.offset) ||
	    !parse_access_size(args, "1|2|4", access.offset, &access.size) ||
	    !parse_number(args->words[2], "VALUE", 0, MAX_OF_SIZE(access.size),
			  &access.value))
		return STATUS_USAGE;
	return for_links(args->words[0], &access, act);
}

static enum status near(const struct arguments *args)
{
	return access_end(args, near_one);
}

static enum status far(const struct arguments *args)
{
	return access_end(args, far_one);
}

const struct command link_commands[] = {
	{ "link", "[LINK]", "show each link's state, speed and errors", show },
	{ "link status", "[LINK]", "the same", show },
	{ "link wait", "[LINK] [--timeout TIME]",
	  "wait until the links are trained", wait },
	{ "link train", "[LINK] [--by warm|ldtstop] [--width BITS] [--mhz MHZ]",
	  "train again, to the best setting within these limits", train },
	{ "link reset", "[LINK] [--by warm|ldtstop|cold]",
	  "pulse a signal, which applies whatever is programmed", reset },
	{ "link clear", "[LINK]", "clear this end's error bits", clear },
	{ "link near", "LINK OFFSET [VALUE] [--size 1|2|4]",
	  "read or write this end's HyperTransport capability", near },
	{ "link far", "LINK OFFSET [VALUE] [--size 1|2|4]",
	  "read or write the far end's, through the link", far },
	{},
};
