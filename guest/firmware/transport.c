// SPDX-License-Identifier: GPL-2.0-or-later
#include "asi.h"
#include "mlink.h"
#include "monitor.h"
#include "rio.h"
#include "traffic.h"

struct transport *parse_transport(const struct arguments *args)
{
	const char *name = option(args, "--card");
	struct endpoint *endpoint;
	struct card *card;

	if (rios && (name ? !!rio_named(name) : !cards && !endpoints))
		return rio_parse_transport(args);
	if (endpoints && (!cards || (name && endpoint_named(name)))) {
		endpoint = parse_endpoint(args);
		return endpoint ? &endpoint->transport : NULL;
	}
	card = parse_card(args);
	return card ? &card->transport : NULL;
}

bool transport_serve(struct transport *transport, unsigned int node,
		     uintptr_t handler, const void *data, uint32_t bytes,
		     struct outcome *outcome)
{
	*outcome = (struct outcome){};
	switch (handler) {
	case HANDLER_PING:
		return true;
	case HANDLER_TRAFFIC_PLAN:
		outcome->value = traffic_plan(transport, data, bytes);
		return true;
	case HANDLER_TRAFFIC_TALLY:
		outcome->data = traffic_tally();
		outcome->bytes = sizeof(struct traffic_tally);
		return true;
	case HANDLER_TRAFFIC_STOP:
		traffic_stop(data, bytes);
		return true;
	default:
		return active_message_run(handler, node, data, bytes);
	}
}
