// SPDX-License-Identifier: GPL-2.0-or-later
/* When a host enumerates, waits for a higher one, takes over or stands by. */
#include "srio-host.h"

/* Links tend to come and go together. */
#define SETTLING_TIME (20 * BP_MILLISECOND)
#define LONGEST_BACKOFF (4 * BP_SECOND)
#define RECLAIMS 3
#define MOST_DOUBLINGS 8

#define GENERAL (SRIO_SERIAL_BLOCK + SRIO_GENERAL)
#define CONTROL (SRIO_SERIAL_BLOCK + SRIO_PORT_CONTROL)

uint16_t srio_master(const struct srio_fabric *fabric)
{
	return BP_GET(SRIO_WRITE_TARGET_ID,
		      bp_read32(fabric->ring->dev,
				SRIO_ERROR_BLOCK + SRIO_WRITE_TARGET));
}

/* It grows until a rival that is only slow can finish a round. */
uint64_t srio_patience(const struct srio_host *host)
{
	return host->settings.patience << host->clashes;
}

static struct srio_device *local_device(struct srio_fabric *fabric)
{
	fabric->failure = NULL;
	return srio_stranger(fabric, NULL, 0);
}

/* The bit comes last, since it vouches for the id. */
static void claim_id(struct srio_fabric *fabric)
{
	struct srio_device *self = local_device(fabric);

	srio_set_id(fabric, self, fabric->own_id);
	srio_set(fabric, self, GENERAL,
		 SRIO_GENERAL_HOST | SRIO_GENERAL_MASTER);
}

/* The port-write that follows makes the winner look at this endpoint again. */
static void reappear(struct srio_fabric *fabric)
{
	struct srio_device *self = local_device(fabric);

	srio_change(fabric, self, CONTROL, 0, SRIO_CONTROL_DISABLE);
	srio_change(fabric, self, CONTROL, SRIO_CONTROL_DISABLE, 0);
}

void srio_host_review(struct srio_host *host)
{
	if (host->state == SRIO_REFUSED)
		host->state = SRIO_STARTING;
	if (!host->round_wanted && host->state != SRIO_WAITING)
		host->due = bp_now_us() + SETTLING_TIME;
	host->round_wanted = true;
}

void srio_host_start(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;
	uint32_t general = bp_read32(fabric->ring->dev, GENERAL);

	fabric->tt = host->settings.tt;
	fabric->virtual_bits = host->settings.virtual_bits;
	fabric->own_id = srio_block_id(fabric, host->settings.number);
	host->state = SRIO_STARTING;
	host->rounds = 0;
	host->reclaims = 0;
	host->overruled = 0;
	host->replaced = 0;
	host->clashes = 0;
	host->link_is_new = true;
	host->round_wanted = false;
	srio_host_review(host);
	claim_id(fabric);
	if (general & SRIO_GENERAL_DISCOVERED)
		reappear(fabric);
}

static void note_clash(struct srio_host *host)
{
	host->clashes += host->clashes < MOST_DOUBLINGS;
}

static void give_way(struct srio_host *host, uint16_t rival)
{
	bool is_news = host->state != SRIO_STANDBY || rival != host->rival;
	uint8_t bit = srio_host_bit(host->fabric, rival);

	if (host->replaced & bit)
		note_clash(host);
	host->replaced &= ~bit;
	host->state = SRIO_WAITING;
	host->rival = rival;
	host->rounds = 0;
	host->failing_since = 0;
	host->due = bp_now_us() + srio_patience(host);
	if (is_news)
		host->tell(host, SRIO_NEWS_LOST, NULL, 0);
}

static void back_off(struct srio_host *host)
{
	host->backoff = 2 * (host->backoff ?: SETTLING_TIME);
	if (host->backoff > LONGEST_BACKOFF)
		host->backoff = LONGEST_BACKOFF;
	host->due = bp_now_us() + host->backoff;
}

static void run_round(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;

	/* What it learned as a loser is no memory of its own. */
	if (!host->rounds) {
		fabric->device_end = 0;
		fabric->route_end = 0;
	}
	host->state = host->rounds ? SRIO_WINNER : SRIO_STARTING;
	host->round_wanted = false;
	fabric->failure = NULL;
	srio_explore(host);
	srio_install(host);
	host->failure = fabric->failure;
	if (host->failure == srio_stalled) {
		fabric->exploring = false;
		host->state = SRIO_STALLED;
		host->tell(host, SRIO_NEWS_STALLED, NULL, 0);
		return;
	}
	srio_release(host, !host->failure);
	host->failure = host->failure ?: fabric->failure;

	/* Whoever has done that is alive after all. */
	if (host->failure == srio_overruled) {
		host->overruled = 0;
		note_clash(host);
	}
	if (host->failure == srio_outranked) {
		give_way(host, host->rival);
	} else if (host->failure) {
		host->round_wanted = true;
		back_off(host);
		host->tell(host, SRIO_NEWS_FAILED, NULL, 0);
	} else {
		host->state = SRIO_WINNER;
		host->overruled = 0;
		if (!host->replaced)
			host->clashes = 0;
		host->backoff = 0;
		host->rounds++;
		host->tell(host, SRIO_NEWS_ENUMERATED, NULL, 0);
	}
}

static uint64_t take_over(struct srio_host *host)
{
	host->overruled |= srio_host_bit(host->fabric, host->rival);
	host->replaced |= host->overruled;
	claim_id(host->fabric);
	host->tell(host, SRIO_NEWS_TAKES_OVER, NULL, 0);
	run_round(host);
	return 0;
}

/* A host's own tag has the mark of its round for as long as that lasts. */
static uint64_t watch_winner(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;
	struct srio_device *winner = srio_endpoint_with(
		fabric, (fabric->own_id & ~0xffffU) | host->rival);
	uint32_t mark = 0;

	if (bp_now_us() < host->due)
		return host->due;
	fabric->failure = NULL;
	if (winner)
		mark = srio_get(fabric, winner, SRIO_COMPONENT_TAG) &
		       SRIO_TAG_ROUND;
	/* Whoever has written to this endpoint meanwhile is alive. */
	if (!host->has_learned)
		return 0;
	if (!winner || fabric->failure || (mark && mark == host->rivals_mark))
		return take_over(host);
	/* No sooner, as one round often follows another. */
	if (!mark)
		host->clashes = 0;
	host->rivals_mark = mark;
	host->due = bp_now_us() + srio_patience(host);
	return host->due;
}

static uint64_t stand_by(struct srio_host *host, uint16_t master)
{
	if (host->state == SRIO_WINNER || host->state == SRIO_STARTING)
		give_way(host, master);
	if (host->state != SRIO_STANDBY)
		host->has_learned = false;
	host->state = SRIO_STANDBY;
	host->rival = master;
	host->reclaims = 0;
	if (host->has_learned)
		return watch_winner(host);

	/* A write that comes meanwhile clears it again. */
	host->has_learned = true;
	if (srio_learn(host->fabric, false)) {
		host->backoff = 0;
		host->failing_since = 0;
		host->overruled = 0;
		host->due = bp_now_us() + srio_patience(host);
		host->tell(host, SRIO_NEWS_LEARNED, NULL, 0);
		return host->due;
	}
	host->has_learned = false;
	/* A winner that has died in a round leaves the switches locked. */
	host->failing_since = host->failing_since ?: bp_now_us();
	if (bp_now_us() - host->failing_since > srio_patience(host))
		return take_over(host);
	back_off(host);
	return host->due;
}

/*
 * A winner that came before this host had started has made it an agent. One
 * that keeps doing so knows another host with this number, or is that.
 */
static uint64_t reclaim_id(struct srio_host *host, uint16_t master)
{
	struct srio_fabric *fabric = host->fabric;

	if (master == srio_own_lock(fabric) || ++host->reclaims > RECLAIMS) {
		srio_change(fabric, local_device(fabric), GENERAL,
			    SRIO_GENERAL_HOST, 0);
		host->state = SRIO_AGENT;
		host->tell(host, SRIO_NEWS_RESIGNS, NULL, 0);
		return 0;
	}
	claim_id(fabric);
	reappear(fabric);
	give_way(host, master);
	return host->due;
}

uint64_t srio_host_step(struct srio_host *host)
{
	struct srio_fabric *fabric = host->fabric;
	uint16_t own = srio_own_lock(fabric);
	bool is_enumerated = srio_is_enumerated(fabric);
	uint16_t holder = bp_read32(fabric->ring->dev, SRIO_HOST_LOCK);
	uint16_t master = srio_master(fabric);

	if (host->state == SRIO_AGENT || host->state == SRIO_STALLED ||
	    host->state == SRIO_REFUSED || !srio_link_is_up(fabric))
		return SRIO_NEVER;
	if (is_enumerated && master >= own &&
	    srio_get_id(fabric, local_device(fabric)) != fabric->own_id)
		return reclaim_id(host, master);
	if (is_enumerated && master > own)
		return stand_by(host, master);
	if (is_enumerated && master < own) {
		/* It has taken over from the one that this host waited for. */
		if (host->state == SRIO_WAITING ||
		    host->state == SRIO_STANDBY) {
			host->state = SRIO_STARTING;
			host->round_wanted = false;
		}
		srio_host_review(host);
	}
	if (host->state != SRIO_WAITING && holder > own &&
	    srio_host_bit(fabric, holder) & ~host->overruled)
		give_way(host, holder);

	if (host->state != SRIO_WAITING && !host->round_wanted)
		return SRIO_NEVER;
	if (bp_now_us() < host->due)
		return host->due;
	if (host->state == SRIO_WAITING)
		return take_over(host);
	run_round(host);
	return 0;
}
