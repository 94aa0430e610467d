// SPDX-License-Identifier: GPL-2.0-or-later
/* Error reports, by interrupt and by port-write, and the commands for ports. */
#include <libfdt.h>

#include "rio.h"

#define LINES_A_SECOND 20

#define DEFAULT_DEGRADED 16
#define DEFAULT_FAILED 128
#define DEFAULT_LEAK 2 /* among LEAKS */
#define LEAKS "never|1ms|10ms|100ms|1s|10s"

#define LOGICAL_ERRORS BP_MASK(31, 17)
#define LOGICAL(name) (SRIO_ERROR_BLOCK + SRIO_##name)
#define THRESHOLD_STATES (SRIO_STATE_DEGRADED | SRIO_STATE_FAILED)

#define CAPTURED_FTYPE BP_MASK(31, 28)
#define CAPTURED_TTYPE BP_MASK(27, 24)
#define CAPTURED_ADDRESS BP_MASK(31, 3)

struct bit_name {
	uint32_t bit;
	const char *name;
};

static const struct bit_name logical_names[] = {
	{ SRIO_LOGICAL_IO_RESPONSE, "I/O error response" },
	{ SRIO_LOGICAL_MESSAGE_RESPONSE, "message error response" },
	{ SRIO_LOGICAL_GSM_RESPONSE, "shared memory error response" },
	{ SRIO_LOGICAL_MESSAGE_FORMAT, "message format" },
	{ SRIO_LOGICAL_ILLEGAL_DECODE, "illegal decode" },
	{ SRIO_LOGICAL_WRONG_TARGET, "wrong target" },
	{ SRIO_LOGICAL_MESSAGE_TIMEOUT, "message time-out" },
	{ SRIO_LOGICAL_RESPONSE_TIMEOUT, "response time-out" },
	{ SRIO_LOGICAL_UNSOLICITED, "unsolicited response" },
	{ SRIO_LOGICAL_UNSUPPORTED, "unsupported" },
	{ SRIO_LOGICAL_NO_CONTEXT, "no context" },
	{ SRIO_LOGICAL_OPEN_CONTEXT, "context already open" },
	{ SRIO_LOGICAL_LONG_SEGMENT, "long segment" },
	{ SRIO_LOGICAL_SHORT_SEGMENT, "short segment" },
	{ SRIO_LOGICAL_PDU_LENGTH, "PDU length" },
	{},
};

static const struct bit_name detect_names[] = {
	{ SRIO_EVENT_LINK_LOST, "link lost" },
	{ SRIO_EVENT_DISCARDING, "discarding" },
	{ SRIO_EVENT_LINK_UP, "link up" },
	{ SRIO_ERROR_SYMBOL_CRC, "bad symbol" },
	{ SRIO_ERROR_SYMBOL_ACK_ID, "acknowledgement's ackID" },
	{ SRIO_ERROR_NOT_ACCEPTED, "not accepted" },
	{ SRIO_ERROR_PACKET_ACK_ID, "packet's ackID" },
	{ SRIO_ERROR_PACKET_CRC, "packet CRC" },
	{ SRIO_ERROR_OVERSIZE, "oversize" },
	{ SRIO_ERROR_CHARACTER, "invalid character" },
	{ SRIO_ERROR_NOT_OUTSTANDING, "ackID not outstanding" },
	{ SRIO_ERROR_PROTOCOL, "protocol" },
	{ SRIO_ERROR_DELINEATION, "delineation" },
	{ SRIO_ERROR_UNSOLICITED_ACK, "unsolicited acknowledgement" },
	{ SRIO_ERROR_LINK_TIMEOUT, "link time-out" },
	{},
};

static const struct bit_name state_names[] = {
	{ SRIO_STATE_UNINITIALIZED, "down" },
	{ SRIO_STATE_OK, "up" },
	{ SRIO_STATE_PORT_ERROR, "port error" },
	{ SRIO_STATE_INPUT_STOPPED, "input stopped" },
	{ SRIO_STATE_OUTPUT_STOPPED, "output stopped" },
	{ SRIO_STATE_DEGRADED, "degraded" },
	{ SRIO_STATE_FAILED, "failed" },
	{},
};

static const struct bit_name control_names[] = {
	{ SRIO_CONTROL_LOCKOUT, "locked out" },
	{ SRIO_CONTROL_DISABLE, "isolated" },
	{},
};

struct phrase {
	char text[160];
};

/* Each name follows a comma, but the first follows LEAD. */
static struct phrase name_bits(const char *lead, const struct bit_name *names,
			       uint32_t bits)
{
	struct phrase phrase = {};

	for (; names->name; names++) {
		size_t length = strlen(phrase.text);

		if (bits & names->bit)
			snprintf(phrase.text + length,
				 sizeof(phrase.text) - length, "%s%s",
				 length ? ", " : lead, names->name);
	}
	return phrase;
}

static struct phrase describe_capture(uint32_t attributes, uint32_t first_word)
{
	uint32_t error = BP_BIT(31 - BP_GET(SRIO_ATTRIBUTES_ERROR, attributes));
	struct phrase phrase = {};

	if (attributes & SRIO_ATTRIBUTES_VALID)
		snprintf(phrase.text, sizeof(phrase.text),
			 "; captured %s in a %s that starts %08x",
			 name_bits("", detect_names, error).text,
			 attributes & SRIO_ATTRIBUTES_KIND ? "symbol"
							   : "packet",
			 first_word);
	return phrase;
}

/* A storm of errors must not keep the node busy with its console. */
static bool may_log(struct rio *rio)
{
	struct rio_reports *reports = &rio->reports;
	uint64_t second = bp_now_us() / BP_SECOND;

	if (reports->second != second)
		reports->lines = 0;
	reports->second = second;
	return reports->lines++ < LINES_A_SECOND;
}

static uint32_t get_error(struct rio *rio, struct srio_device *at,
			  unsigned int port, uint32_t offset)
{
	offset = srio_error_register(at, port, offset);
	return at->parent ? srio_get(rio->fabric, at, offset)
			  : bp_read32(rio->dev, offset);
}

void rio_log_trouble(struct rio *rio, struct srio_device *at, unsigned int port,
		     const char *what)
{
	uint32_t detect = get_error(rio, at, port, SRIO_ERROR_DETECT);
	uint32_t attributes = get_error(rio, at, port, SRIO_ERROR_ATTRIBUTES);
	uint32_t word = get_error(rio, at, port, SRIO_ERROR_CAPTURE);

	log_line("%s: %s: %s%s%s", rio->name, rio_port_label(at, port).text,
		 what,
		 name_bits(": ", detect_names, detect & SRIO_LINK_ERRORS).text,
		 describe_capture(attributes, word).text);
}

static void take_logical_error(struct rio *rio)
{
	uint32_t detect = bp_read32(rio->dev, LOGICAL(LOGICAL_DETECT));
	uint32_t control = bp_read32(rio->dev, LOGICAL(CAPTURE_CONTROL));
	uint32_t ids = bp_read32(rio->dev, LOGICAL(CAPTURE_IDS));
	uint32_t to = ids >> 16, from = (uint16_t)ids;

	if (!detect)
		return;
	if (rio->fabric->tt == SRIO_TT_32) {
		to = bp_read32(rio->dev, LOGICAL(CAPTURE_DEST_32));
		from = bp_read32(rio->dev, LOGICAL(CAPTURE_SOURCE_32));
	}
	if (may_log(rio))
		log_line("%s: error interrupt%s; captured ftype %u, ttype %u, "
			 "from id:0x%x to id:0x%x, address 0x%x",
			 rio->name, name_bits(": ", logical_names, detect).text,
			 BP_GET(CAPTURED_FTYPE, control),
			 BP_GET(CAPTURED_TTYPE, control), from, to,
			 bp_read32(rio->dev, LOGICAL(CAPTURE_ADDRESS)) &
				 CAPTURED_ADDRESS);
	rio->reports.interrupts++;
	bp_write32(rio->dev, LOGICAL(LOGICAL_DETECT), 0);
}

void rio_take_error_interrupt(struct rio *rio)
{
	struct srio_device *own = &rio->own_port;
	uint32_t offset = srio_port_register(own, 0, SRIO_PORT_STATE);
	uint32_t state = bp_read32(rio->dev, offset);
	uint32_t news = state & THRESHOLD_STATES & ~rio->reports.thresholds;

	take_logical_error(rio);
	rio->reports.interrupts += !!news;
	rio->reports.thresholds = state & THRESHOLD_STATES;
	if (news & SRIO_STATE_DEGRADED)
		rio_log_trouble(rio, own, 0, "error interrupt: degraded");
	if (news & SRIO_STATE_FAILED)
		rio_log_trouble(rio, own, 0, "error interrupt: failed");
	if (state & SRIO_STATE_PORT_ERROR) {
		rio->reports.interrupts++;
		rio->needs_realigning = true;
		task_wake(&rio->manager);
	}
	/* The next link starts with a clean record. */
	if (!(state & SRIO_STATE_OK) && state & THRESHOLD_STATES) {
		rio_errors_start(rio);
		rio->reports.thresholds = 0;
	}
}

void rio_take_port_write(struct rio *rio, const SrepReceiveDescriptor *arrival)
{
	const struct {
		fdt32_t tag, detect, port, logical;
	} *words = (const void *)arrival->address;
	unsigned int number = BP_GET(SRIO_TAG_NUMBER, fdt32_ld(&words->tag));
	struct node_label label = { "an unknown device" };

	if (arrival->length < sizeof(*words))
		return;
	rio->reports.port_writes++;
	srio_for_each_slot(device, rio->fabric) {
		if (device->number == number && device->features)
			label = rio_port_label(device,
					       (uint8_t)fdt32_ld(&words->port));
	}
	if (may_log(rio))
		log_line("%s: port-write from %s%s", rio->name, label.text,
			 name_bits(": ", detect_names, fdt32_ld(&words->detect))
				 .text);
	srio_host_review(&rio->host);
	task_wake(&rio->manager);
}

static uint8_t bias_of(unsigned int leak)
{
	return BP_BIT(leak) >> 1;
}

void rio_errors_start(struct rio *rio)
{
	struct srio_device *own = &rio->own_port;
	uint32_t state = srio_port_register(own, 0, SRIO_PORT_STATE);
	const char *failure = rio->fabric->failure;

	/* This may interrupt a round, whose failure must not stop these writes.
	 */
	rio->fabric->failure = NULL;
	srio_tune_port(&rio->host, own, 0);
	rio->fabric->failure = failure;
	bp_write32(rio->dev, state,
		   bp_read32(rio->dev, state) &
			   (THRESHOLD_STATES | SRIO_STATE_IDLE2_ENABLED));
	bp_write32(rio->dev, srio_error_register(own, 0, SRIO_ERROR_ATTRIBUTES),
		   0);
	bp_write32(rio->dev, LOGICAL(WRITE_CONTROL), SRIO_WRITES_DISABLED);
	bp_write32(rio->dev, LOGICAL(LOGICAL_DETECT), 0);
	bp_write32(rio->dev, LOGICAL(LOGICAL_ENABLE), LOGICAL_ERRORS);
}

const struct srio_thresholds rio_default_thresholds = {
	.degraded = DEFAULT_DEGRADED,
	.failed = DEFAULT_FAILED,
	.bias = BP_BIT(DEFAULT_LEAK) >> 1,
};

static enum status thresholds(const struct arguments *args)
{
	uint64_t degraded, failed, deadline;
	struct rio *rio = parse_rio(args);
	unsigned int leak = DEFAULT_LEAK;

	if (!rio || !parse_deadline(args, &deadline) ||
	    !parse_number(args->words[0], "DEGRADED", 0, UINT8_MAX,
			  &degraded) ||
	    !parse_number(args->words[1], "FAILED", 0, UINT8_MAX, &failed) ||
	    !parse_choice(option(args, "--leak"), "--leak", LEAKS, &leak))
		return STATUS_USAGE;
	rio->host.thresholds =
		(struct srio_thresholds){ degraded, failed, bias_of(leak) };
	rio_errors_start(rio);
	if (!rio_is_winner(rio))
		return STATUS_OK;
	srio_for_each_slot(device, rio->fabric)
		device->is_tuned = false;
	srio_host_review(&rio->host);
	return status_of(rio_await_settled(rio, deadline));
}

static bool print_port(const struct rio_way *way, const struct srio_device *at,
		       unsigned int port)
{
	enum {
		STATE,
		CONTROL,
		DETECT,
		RATE,
		ATTRIBUTES,
		CAPTURE,
		VALUES
	};
	const uint32_t offsets[VALUES] = {
		srio_port_register(at, port, SRIO_PORT_STATE),
		srio_port_register(at, port, SRIO_PORT_CONTROL),
		srio_error_register(at, port, SRIO_ERROR_DETECT),
		srio_error_register(at, port, SRIO_ERROR_RATE),
		srio_error_register(at, port, SRIO_ERROR_ATTRIBUTES),
		srio_error_register(at, port, SRIO_ERROR_CAPTURE),
	};
	uint32_t values[VALUES];

	for (unsigned int i = 0; i < VALUES; i++) {
		SrepSendDescriptor send = { .control = SREP_GET_REGISTER,
					    .remote = offsets[i],
					    .info = at->hops };

		if (at->parent && !rio_execute(way, &send))
			return false;
		values[i] = at->parent ? send.result
				       : bp_read32(way->rio->dev, offsets[i]);
	}
	print("%s:%s%s; error rate %u, peak %u%s%s\n",
	      rio_port_label(at, port).text,
	      name_bits(" ", state_names, values[STATE]).text,
	      name_bits(", ", control_names, values[CONTROL]).text,
	      BP_GET(SRIO_RATE_COUNT, values[RATE]),
	      BP_GET(SRIO_RATE_PEAK, values[RATE]),
	      name_bits("; detected ", detect_names,
			values[DETECT] & SRIO_LINK_ERRORS)
		      .text,
	      describe_capture(values[ATTRIBUTES], values[CAPTURE]).text);
	return true;
}

static enum status ports(const struct arguments *args)
{
	struct rio_way way = { .rio = parse_rio(args) };
	struct srio_device *device;
	enum status status;

	if (!way.rio || !parse_timeout(args, &way.patience))
		return STATUS_USAGE;
	device = &way.rio->own_port;
	if (args->count) {
		status = parse_rio_view(args, &way.rio)
				 ?: parse_rio_device(way.rio, args->words[0],
						     &device);
		if (status)
			return status;
	}
	way.id = device->id;
	way.flow = rio_flow(way.rio, 0);
	for (unsigned int port = 0; port < device->ports; port++) {
		if (!print_port(&way, device, port))
			return STATUS_FAILED;
	}
	return STATUS_OK;
}

static enum status restore(const struct arguments *args)
{
	struct rio *rio;
	enum status status = parse_rio_view(args, &rio);

	if (status)
		return status;
	if (!rio_is_winner(rio)) {
		print_error("only the winning host restores ports");
		return STATUS_FAILED;
	}
	srio_for_each(device, rio->fabric) {
		for (unsigned int port = 0;
		     srio_is_switch(device) && port < device->ports; port++) {
			if (strcmp(rio_port_label(device, port).text,
				   args->words[0]))
				continue;
			device->links[port].to_restore = true;
			srio_host_review(&rio->host);
			return parse_rio_view(args, &rio);
		}
	}
	print_error("'%s' is no port of a switch in the fabric",
		    args->words[0]);
	return STATUS_FAILED;
}

const struct command rio_error_commands[] = {
	{ "rio ports", "[DEVICE]" RIO_WAIT,
	  "show each port's state, errors and capture", ports },
	{ "rio thresholds", "DEGRADED FAILED [--leak " LEAKS "]" RIO_WAIT,
	  "set how many errors degrade and fail a port", thresholds },
	{ "rio restore", "PORT" RIO_WAIT,
	  "clear a switch port's record, and end its isolation", restore },
	{},
};
