/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cause sends no second message until it is acknowledged, so one that is lost
 * would stop a card for good. This runs its NAPI poll once a second, unasked.
 */
#ifndef BP_NAPI_WATCH_H
#define BP_NAPI_WATCH_H

#include <linux/netdevice.h>
#include <linux/timer.h>

struct bp_napi_watch {
	struct timer_list timer;
	struct napi_struct *napi;
};

static inline void bp_napi_watch_run(struct timer_list *timer)
{
	struct bp_napi_watch *watch = from_timer(watch, timer, timer);

	napi_schedule(watch->napi);
	mod_timer(timer, round_jiffies(jiffies + HZ));
}

static inline void bp_napi_watch_stop(void *timer)
{
	timer_shutdown_sync(timer);
}

/* It does nothing while NAPI is off, and ends with the binding. */
static inline int bp_napi_watch_start(struct device *dev,
				      struct bp_napi_watch *watch,
				      struct napi_struct *napi)
{
	watch->napi = napi;
	timer_setup(&watch->timer, bp_napi_watch_run, 0);
	mod_timer(&watch->timer, jiffies + HZ);
	return devm_add_action_or_reset(dev, bp_napi_watch_stop, &watch->timer);
}

#endif
