/*
 * A visit is a stretch of one task's time at one place. Visits wait here until the calls that they
 * lie in have ended, since only a call's duration says which band they belong to.
 */
#pragma once

#include "bpf_skel/core/why_shared.h"
#include "util/base/map.h"
#include "util/model/why.h"

struct visit {
	const struct place *place; /* kept; the visit holds a reference */
	uint64_t time_ns; /* at its end */
	uint64_t ns;
	bool sampled; /* ns is a weight */
	struct user_position position; /* while the place lacks its user stack; else zeros */
};

/* Its place, as why_add_place() takes it. */
static inline struct place visit_place(const struct visit *visit)
{
	struct place place = *visit->place;

	place.sampled = visit->sampled;
	return place;
}

struct task_visits {
	uint64_t task;
	VEC(struct visit) visits; /* oldest first */
	/* What earlier records have said about a place that is still to come. */
	struct culprit waker;
	struct culprit limit;
	bool is_recent; /* it had a record since the table was last full */
};

/* Zeroed is empty. */
struct visit_table {
	struct map by_task;
	size_t size; /* tasks and visits together */
	size_t records; /* since quiet tasks were last forgotten */
};

/* The entry of a task, which is made if need be; or NULL with the error recorded. */
struct task_visits *visits_of(struct visit_table *table, uint64_t task);

/* The same, but NULL if there is none. */
static inline struct task_visits *visits_find(const struct visit_table *table, uint64_t task)
{
	return map_get(&table->by_task, task);
}

/* Keeps a copy of visit and of its place, if there is room. */
int visits_add(struct visit_table *table, struct task_visits *task, struct visit visit);

/* Whether some visits lack the user stack that the task has at this position. */
bool visits_await_stack(const struct task_visits *task, struct user_position position);
int visits_set_stack(struct task_visits *task, struct user_position position,
		     const frame_list *user_stack);

/* The index of the first visit that ended after time_ns. */
size_t visits_after(const struct task_visits *task, uint64_t time_ns);

/* Adds the visits that ended after start_ns, and by end_ns, to a call's own places. */
int visits_describe_call(const struct task_visits *task, uint64_t start_ns, uint64_t end_ns,
			 struct call_why *why);

void visits_drop_before(struct visit_table *table, struct task_visits *task, uint64_t time_ns);
void visits_forget(struct visit_table *table, struct task_visits *task);
void visit_table_clear(struct visit_table *table);
