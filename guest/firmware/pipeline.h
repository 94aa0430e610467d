/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All-to-all's messages in flight, on a fabric that takes several at once. */
#ifndef FIRMWARE_PIPELINE_H
#define FIRMWARE_PIPELINE_H

#include "traffic.h"

#define MAX_PARCELS 32

/* A message, from its launch until the transport is done with it. */
struct parcel {
	struct transport *transport;
	struct traffic_message *message;
	unsigned int node, traffic_class;
	unsigned int copies; /* still to send; 0 if the parcel is free */
	unsigned int attempts;
	uint64_t deadline;
	bool is_fence; /* the transport's own, and no part of the tally */
};

/* A node takes part in one run at a time. Parcels are used in turn. */
struct pipeline {
	void (*post)(struct parcel *parcel);
	/* Whether the card has it now. */
	bool (*is_posted)(const struct parcel *parcel);
	const char *(*problem_name)(unsigned int problem);

	struct parcel parcels[MAX_PARCELS];
	const struct traffic_plan *plan;
	unsigned int launched;
	struct task *waiter, resender;
};

#define for_each_parcel(parcel, pipeline)                 \
	for (struct parcel *parcel = (pipeline)->parcels; \
	     parcel < (pipeline)->parcels + MAX_PARCELS; parcel++)

/* Gives COUNT parcels room for messages of BYTES, unless they have it. */
void pipeline_open(struct pipeline *pipeline, unsigned int count, size_t bytes);

/* As struct transport_ops has it. */
struct traffic_message *pipeline_reserve(struct pipeline *pipeline,
					 const struct traffic_plan *plan,
					 struct task *task);

/* Fills in the parcel that was reserved. Post it, or finish it. */
struct parcel *pipeline_take(struct pipeline *pipeline,
			     struct transport *transport, unsigned int node,
			     unsigned int copies);
void pipeline_post(struct pipeline *pipeline, struct parcel *parcel);
void pipeline_finish(struct pipeline *pipeline, struct parcel *parcel,
		     const char *failure);

/* The card has given a parcel back. PROBLEM is its status, if it failed. */
void pipeline_sent(struct pipeline *pipeline, struct parcel *parcel, bool done,
		   unsigned int problem);

bool pipeline_is_busy(const struct pipeline *pipeline, bool fences_too);

/* One of a set of CLASSES, a bit each. */
unsigned int class_in_turn(uint8_t classes, uint32_t turn);

#endif
