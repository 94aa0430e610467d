/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A host of a RapidIO fabric. It enumerates in rounds: once at the start, and
 * again after each port-write. docs/firmware-rapidio.md is the manual.
 */
#ifndef BACKPLANE_DRIVERS_SRIO_HOST_H
#define BACKPLANE_DRIVERS_SRIO_HOST_H

#include "srio-fabric.h"

#define SRIO_NEVER (~0ULL)

/* The standard's time for another host to finish. */
#define SRIO_PATIENCE (15 * BP_SECOND)

/* All that a port's detect register has but for the events of hot swap. */
#define SRIO_LINK_ERRORS                                        \
	(SRIO_ERROR_LINK_TIMEOUT | SRIO_ERROR_UNSOLICITED_ACK | \
	 SRIO_ERROR_DELINEATION | SRIO_ERROR_PROTOCOL |         \
	 SRIO_ERROR_NOT_OUTSTANDING | BP_MASK(22, 16))

struct srio_settings {
	unsigned int number; /* below SRIO_HOSTS; its block of ids */
	enum SrioIdSize tt;
	unsigned int virtual_bits;
	uint64_t patience;
	bool is_static; /* the known topology is the whole fabric */
	bool tree_only;
	/* For tests of takeover: it hangs once it holds so many locks. */
	unsigned int stall_after;
};

struct srio_thresholds {
	uint8_t degraded, failed;
	uint8_t bias; /* as in SRIO_ERROR_RATE */
};

enum srio_state {
	SRIO_AGENT,
	SRIO_STARTING,
	SRIO_WAITING, /* for the rival to finish */
	SRIO_STANDBY,
	SRIO_WINNER,
	SRIO_STALLED,
	SRIO_REFUSED, /* by a fabric that no further round can enumerate */
};

enum srio_news {
	/* Of the host. */
	SRIO_NEWS_LOST,
	SRIO_NEWS_TAKES_OVER,
	SRIO_NEWS_RESIGNS,
	SRIO_NEWS_ENUMERATED,
	SRIO_NEWS_LEARNED,
	SRIO_NEWS_STALLED,
	SRIO_NEWS_FAILED,
	/* Of a port. */
	SRIO_NEWS_REMOVED,
	SRIO_NEWS_INSERTED,
	SRIO_NEWS_REALIGNED,
	SRIO_NEWS_PORT_RESET,
	SRIO_NEWS_SILENT,
	SRIO_NEWS_MISWIRED,
	SRIO_NEWS_DEGRADED,
	SRIO_NEWS_ISOLATED,
};

struct srio_host {
	struct srio_fabric *fabric;
	void (*tell)(struct srio_host *host, enum srio_news news,
		     struct srio_device *at, unsigned int port);
	struct srio_settings settings;
	struct srio_thresholds thresholds;

	enum srio_state state;
	uint16_t rival;	      /* as in its locks */
	uint8_t overruled;    /* the hosts whose locks are broken at sight */
	uint8_t replaced;     /* the hosts that it has taken over from */
	unsigned int clashes; /* in a row, with a rival taken for dead */
	const char *failure;  /* of the latest round */
	unsigned int rounds;  /* that it has finished since it last lost */
	uint8_t groups;	      /* that have ever had a member */

	bool round_wanted;
	bool link_is_new; /* so its ackIDs may disagree */
	bool has_learned; /* since its registers were last written */
	uint64_t due, backoff;
	uint64_t failing_since; /* to learn; or 0 */
	uint32_t round_mark, rivals_mark;
	unsigned int locks;
	unsigned int reclaims; /* of its id, in a row */
};

/* Makes the endpoint a host with `settings`. */
void srio_host_start(struct srio_host *host);

/*
 * Does what is due, and returns when to call it again. Call it also after the
 * interrupts for the link and for a maintenance write.
 */
uint64_t srio_host_step(struct srio_host *host);

/* Asks for a round, after a port-write or a change of settings. */
void srio_host_review(struct srio_host *host);

/* How long it waits for another host. */
uint64_t srio_patience(const struct srio_host *host);

/* The id of the host that enumerated this endpoint, as in its locks. */
uint16_t srio_master(const struct srio_fabric *fabric);

/* srio-enumerate.c. A failure is the fabric's; these end a round on purpose. */
extern const char srio_outranked[], srio_stalled[];
void srio_explore(struct srio_host *host);
/* Frees the locks. After a success, the other hosts' go last. */
void srio_release(struct srio_host *host, bool succeeded);
uint32_t srio_tag(const struct srio_host *host,
		  const struct srio_device *device, bool is_locked);
/* A failure that the next round would meet too. */
void srio_refuse(struct srio_host *host, const char *failure);

/* srio-install.c: ids, routes, multicast and error management. */
void srio_install(struct srio_host *host);

/* srio-ports.c */

/* Handles a switch port's events. Returns whether its link can be used. */
bool srio_tend_port(struct srio_host *host, struct srio_device *at,
		    unsigned int port);
/* Whether the port has reached its threshold since its link came up. */
bool srio_port_has_failed(struct srio_fabric *fabric, struct srio_device *at,
			  unsigned int port);
void srio_isolate(struct srio_host *host, struct srio_device *at,
		  unsigned int port);
/* Makes a link's ends agree on their ackIDs, if they do not. */
void srio_realign(struct srio_host *host, struct srio_device *at,
		  unsigned int port);
/* Returns whether the link started afresh. */
bool srio_reset_port(struct srio_host *host, struct srio_device *at,
		     unsigned int port);
void srio_tune_port(struct srio_host *host, struct srio_device *at,
		    unsigned int port);

#endif
