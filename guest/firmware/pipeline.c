// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline.h"
#include "machine.h"

void pipeline_post(struct pipeline *pipeline, struct parcel *parcel)
{
	parcel->attempts++;
	pipeline->post(parcel);
}

static void release(struct pipeline *pipeline, struct parcel *parcel)
{
	parcel->copies = 0;
	if (pipeline->waiter)
		task_wake(pipeline->waiter);
	pipeline->waiter = NULL;
}

static bool is_stale(const struct pipeline *pipeline,
		     const struct parcel *parcel)
{
	return parcel->message->run != pipeline->plan->run;
}

static void resend_failures(struct task *task)
{
	struct pipeline *pipeline =
		container_of(task, struct pipeline, resender);

	for_each_parcel(parcel, pipeline) {
		if (!parcel->copies || pipeline->is_posted(parcel))
			continue;
		parcel->message->relaunched++;
		if (is_stale(pipeline, parcel) || traffic_tally()->failure[0])
			release(pipeline, parcel);
		else
			pipeline_post(pipeline, parcel);
	}
}

void pipeline_finish(struct pipeline *pipeline, struct parcel *parcel,
		     const char *failure)
{
	if (!parcel->is_fence)
		traffic_sent(parcel->node, parcel->attempts, failure);
	else if (failure)
		traffic_give_up(parcel->node, failure);
	release(pipeline, parcel);
}

void pipeline_sent(struct pipeline *pipeline, struct parcel *parcel, bool done,
		   unsigned int problem)
{
	uint64_t now = bp_now_us();

	if (is_stale(pipeline, parcel)) {
		release(pipeline, parcel);
	} else if (done) {
		if (--parcel->copies)
			pipeline_post(pipeline, parcel);
		else
			pipeline_finish(pipeline, parcel, NULL);
	} else {
		if (!parcel->is_fence)
			traffic_met(problem);
		if (now >= parcel->deadline)
			pipeline_finish(pipeline, parcel,
					pipeline->problem_name(problem));
		else if (pipeline->resender.due == NEVER)
			pipeline->resender.due = now + RESEND_PAUSE;
	}
}

static struct parcel *next_parcel(struct pipeline *pipeline)
{
	return &pipeline->parcels[pipeline->launched %
				  pipeline->plan->in_flight];
}

struct traffic_message *pipeline_reserve(struct pipeline *pipeline,
					 const struct traffic_plan *plan,
					 struct task *task)
{
	struct parcel *parcel;

	pipeline->plan = plan;
	parcel = next_parcel(pipeline);
	if (!parcel->copies)
		return parcel->message;
	pipeline->waiter = task;
	return NULL;
}

unsigned int class_in_turn(uint8_t classes, uint32_t turn)
{
	uint8_t list[MAX_MEMBERS];
	unsigned int count = members_list(classes, list);

	return list[turn % count];
}

struct parcel *pipeline_take(struct pipeline *pipeline,
			     struct transport *transport, unsigned int node,
			     unsigned int copies)
{
	struct parcel *parcel = next_parcel(pipeline);

	*parcel = (struct parcel){
		.transport = transport,
		.message = parcel->message,
		.node = node,
		.traffic_class = class_in_turn(pipeline->plan->classes,
					       parcel->message->sequence),
		.copies = copies,
		.deadline = bp_now_us() + pipeline->plan->patience,
	};
	pipeline->launched++;
	return parcel;
}

bool pipeline_is_busy(const struct pipeline *pipeline, bool fences_too)
{
	for (unsigned int i = 0; i < MAX_PARCELS; i++) {
		const struct parcel *parcel = &pipeline->parcels[i];

		if (parcel->copies && (fences_too || !parcel->is_fence))
			return true;
	}
	return false;
}

void pipeline_open(struct pipeline *pipeline, unsigned int count, size_t bytes)
{
	if (pipeline->resender.run)
		return;
	task_add(&pipeline->resender, resend_failures);
	for (unsigned int i = 0; i < count; i++)
		pipeline->parcels[i].message = allocate_pages(bytes);
}
