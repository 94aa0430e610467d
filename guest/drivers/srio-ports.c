// SPDX-License-Identifier: GPL-2.0-or-later
/* Error management at a port: hot swap, ackIDs, thresholds and isolation. */
#include "backplane/rapidio-link.h"
#include "srio-host.h"

#define LINK_PATIENCE (2 * BP_SECOND)
#define POLL_PAUSE (BP_MILLISECOND / 4)

#define SWAP_EVENTS (SRIO_EVENT_LINK_UP | SRIO_EVENT_LINK_LOST)
#define STATE_SETTINGS (SRIO_STATE_NO_PORT_WRITES | SRIO_STATE_IDLE2_ENABLED)
#define STATE_TROUBLES                                                       \
	(SRIO_STATE_PORT_ERROR | SRIO_STATE_INPUT_ERROR |                    \
	 SRIO_STATE_OUTPUT_ERROR | SRIO_STATE_DEGRADED | SRIO_STATE_FAILED | \
	 SRIO_STATE_DROPPED)

#define SERIAL(name) srio_port_register(at, port, SRIO_PORT_##name)
#define ERRORS(name) srio_error_register(at, port, SRIO_ERROR_##name)

/* Returns the register once it has one of the bits, or else 0. */
static uint32_t await_bits(struct srio_fabric *fabric, struct srio_device *at,
			   uint32_t offset, uint32_t bits)
{
	uint64_t deadline = bp_now_us() + LINK_PATIENCE;

	for (uint64_t pause = POLL_PAUSE;; pause *= 2) {
		bool is_last = bp_now_us() >= deadline;
		uint32_t value = srio_get(fabric, at, offset);

		if (value & bits)
			return value;
		if (is_last || fabric->failure)
			return 0;
		srio_pause(fabric, pause);
	}
}

static void clear_state(struct srio_fabric *fabric, struct srio_device *at,
			unsigned int port, uint32_t bits)
{
	uint32_t state = srio_get(fabric, at, SERIAL(STATE));

	if (state & bits)
		srio_set(fabric, at, SERIAL(STATE),
			 state & (STATE_SETTINGS | bits));
}

/* A link that has just come up is not to blame for what went before. */
static void wipe_slate(struct srio_fabric *fabric, struct srio_device *at,
		       unsigned int port)
{
	srio_set(fabric, at, ERRORS(DETECT), 0);
	srio_set(fabric, at, ERRORS(ATTRIBUTES), 0);
	srio_change(fabric, at, ERRORS(RATE), SRIO_RATE_COUNT | SRIO_RATE_PEAK,
		    0);
	clear_state(fabric, at, port,
		    STATE_TROUBLES | SRIO_STATE_WRITE_PENDING);
	at->links[port].degraded = false;
}

bool srio_reset_port(struct srio_host *host, struct srio_device *at,
		     unsigned int port)
{
	struct srio_fabric *fabric = host->fabric;

	srio_change(fabric, at, ERRORS(DETECT), SWAP_EVENTS, 0);
	srio_set(fabric, at, SERIAL(REQUEST), SRIO_RESET_PORT);
	if (!await_bits(fabric, at, ERRORS(DETECT), SRIO_EVENT_LINK_UP))
		return false;
	wipe_slate(fabric, at, port);
	host->tell(host, SRIO_NEWS_PORT_RESET, at, port);
	return true;
}

struct ack_ids {
	uint32_t outstanding, outbound;
};

static struct ack_ids get_ack_ids(struct srio_fabric *fabric,
				  struct srio_device *at, unsigned int port)
{
	uint32_t ids = srio_get(
		fabric, at, at->has_map_2 ? SERIAL(OUTBOUND) : SERIAL(ACK_IDS));

	if (at->has_map_2)
		return (struct ack_ids){ BP_GET(SRIO_ACK_12_OUTSTANDING, ids),
					 BP_GET(SRIO_ACK_12, ids) };
	return (struct ack_ids){ BP_GET(SRIO_ACK_OUTSTANDING, ids),
				 BP_GET(SRIO_ACK_OUTBOUND, ids) };
}

static void zero_ack_ids(struct srio_fabric *fabric, struct srio_device *at,
			 unsigned int port)
{
	if (at->has_map_2)
		srio_set(fabric, at, SERIAL(INBOUND), 0);
	srio_set(fabric, at, at->has_map_2 ? SERIAL(OUTBOUND) : SERIAL(ACK_IDS),
		 SRIO_ACK_DISCARD);
}

/*
 * A link-request tells what the far end expects, but not what it will send.
 * That is 0 too if it has started afresh. Otherwise only its own registers
 * say, which are beyond this link; so reset-port must clear both ends.
 */
void srio_realign(struct srio_host *host, struct srio_device *at,
		  unsigned int port)
{
	struct srio_fabric *fabric = host->fabric;
	uint32_t oldest = get_ack_ids(fabric, at, port).outstanding;
	uint32_t response, expected;
	struct ack_ids now;
	bool agree;

	srio_set(fabric, at, SERIAL(REQUEST), SRIO_PORT_STATUS);
	response =
		await_bits(fabric, at, SERIAL(RESPONSE), SRIO_RESPONSE_VALID);
	expected = BP_GET(SRIO_RESPONSE_ACK_ID, response);
	now = get_ack_ids(fabric, at, port);
	/* Traffic may have lapped the range, but then it is being accepted. */
	agree = now.outstanding != oldest ||
		expected - oldest <= now.outbound - oldest;
	if (!response ||
	    (agree &&
	     !(srio_get(fabric, at, SERIAL(STATE)) & SRIO_STATE_PORT_ERROR) &&
	     !(srio_get(fabric, at, ERRORS(DETECT)) & SRIO_EVENT_DISCARDING)))
		return;

	if (expected) {
		srio_reset_port(host, at, port);
		return;
	}
	zero_ack_ids(fabric, at, port);
	wipe_slate(fabric, at, port);
	host->tell(host, SRIO_NEWS_REALIGNED, at, port);
}

void srio_tune_port(struct srio_host *host, struct srio_device *at,
		    unsigned int port)
{
	const struct srio_thresholds *wanted = &host->thresholds;
	struct srio_fabric *fabric = host->fabric;

	srio_set(fabric, at, ERRORS(RATE),
		 BP_PUT(SRIO_RATE_BIAS, wanted->bias));
	srio_set(fabric, at, ERRORS(THRESHOLDS),
		 BP_PUT(SRIO_THRESHOLD_DEGRADED, wanted->degraded) |
			 BP_PUT(SRIO_THRESHOLD_FAILED, wanted->failed));
	srio_set(fabric, at, ERRORS(ENABLE), SRIO_LINK_ERRORS | SWAP_EVENTS);
}

bool srio_port_has_failed(struct srio_fabric *fabric, struct srio_device *at,
			  unsigned int port)
{
	return srio_get(fabric, at, SERIAL(STATE)) & SRIO_STATE_FAILED &&
	       !(srio_get(fabric, at, ERRORS(DETECT)) & SRIO_EVENT_LINK_UP);
}

void srio_isolate(struct srio_host *host, struct srio_device *at,
		  unsigned int port)
{
	srio_change(host->fabric, at, SERIAL(CONTROL), 0, SRIO_CONTROL_DISABLE);
	at->links[port].isolated = true;
	if (!host->fabric->failure)
		host->tell(host, SRIO_NEWS_ISOLATED, at, port);
}

/*
 * What comes next must not send before its ackIDs agree. But a switch or a host
 * may have to be reached through this port, or to get in by it, to lift that.
 */
static void note_removal(struct srio_host *host, struct srio_device *at,
			 unsigned int port)
{
	const struct srio_link *link = &at->links[port];

	if (!link->was_up || host->fabric->failure)
		return;
	if (!srio_is_switch(link->far) && !link->far->is_host)
		srio_change(host->fabric, at, SERIAL(CONTROL), 0,
			    SRIO_CONTROL_LOCKOUT);
	host->tell(host, SRIO_NEWS_REMOVED, at, port);
}

static void restore(struct srio_fabric *fabric, struct srio_device *at,
		    unsigned int port)
{
	srio_change(fabric, at, SERIAL(CONTROL), SRIO_CONTROL_DISABLE, 0);
	srio_change(fabric, at, ERRORS(RATE), SRIO_RATE_COUNT, 0);
	clear_state(fabric, at, port, SRIO_STATE_DEGRADED | SRIO_STATE_FAILED);
	await_bits(fabric, at, SERIAL(STATE), SRIO_STATE_OK);
	at->links[port].degraded = false;
	at->links[port].to_restore = fabric->failure;
}

bool srio_tend_port(struct srio_host *host, struct srio_device *at,
		    unsigned int port)
{
	struct srio_fabric *fabric = host->fabric;
	struct srio_link *link = &at->links[port];
	uint32_t detect, state, control;

	if (link->to_restore)
		restore(fabric, at, port);
	/* Events go first, so that none comes after the state unnoticed. */
	detect = srio_get(fabric, at, ERRORS(DETECT));
	if (detect & SWAP_EVENTS)
		srio_set(fabric, at, ERRORS(DETECT), detect & ~SWAP_EVENTS);
	state = srio_get(fabric, at, SERIAL(STATE));
	control = srio_get(fabric, at, SERIAL(CONTROL));
	link->isolated = control & SRIO_CONTROL_DISABLE;
	if (state & SRIO_STATE_WRITE_PENDING)
		srio_set(fabric, at, SERIAL(STATE),
			 state & (STATE_SETTINGS | SRIO_STATE_WRITE_PENDING));
	if (!(state & SRIO_STATE_OK)) {
		note_removal(host, at, port);
		return false;
	}

	if (detect & (SRIO_EVENT_LINK_UP | SRIO_EVENT_DISCARDING) ||
	    state & SRIO_STATE_PORT_ERROR || control & SRIO_CONTROL_LOCKOUT) {
		/* If this round has crossed the link, its ackIDs agree. */
		if (!link->up)
			srio_realign(host, at, port);
		wipe_slate(fabric, at, port);
		if (control & SRIO_CONTROL_LOCKOUT)
			srio_set(fabric, at, SERIAL(CONTROL),
				 control & ~SRIO_CONTROL_LOCKOUT);
		return true;
	}
	if (state & SRIO_STATE_DEGRADED && !link->degraded) {
		link->degraded = true;
		host->tell(host, SRIO_NEWS_DEGRADED, at, port);
	}
	if (state & SRIO_STATE_FAILED && !link->up) {
		srio_isolate(host, at, port);
		return false;
	}
	return true;
}
