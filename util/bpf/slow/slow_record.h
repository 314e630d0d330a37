/* Turns the programs' record of a call, which has ended or is stuck, into a slow call. */
#pragma once

#include "util/bpf/object/object.h"
#include "util/bpf/why/places.h"
#include "util/model/slow_call.h"

/* What it takes to name a record's values, stacks and places. */
struct record_reader {
	const struct object *object;
	struct stack_names *names;
	struct why_places *places; /* under --why; else NULL */
};

struct recorded_call {
	const struct slow_record *record;
	const struct slow_message *message; /* that brought the record; or NULL */
	bool unfinished;
	const struct task_snapshot *snapshot; /* of an unfinished call's thread; or NULL */
};

static inline const void *slow_record_values(const struct slow_record *record)
{
	return record + 1;
}

/* A malloc'ed copy, with its values; or NULL with the error recorded. */
struct slow_record *slow_record_copy(const struct object *object, const struct slow_record *record);

/* The call is empty, and needs clearing even after a failure. So it is for the next. */
int slow_record_read(const struct record_reader *reader, const struct recorded_call *recorded,
		     struct slow_call *call);

/* Gives a call the present stacks of its thread. */
int slow_call_name_snapshot(struct stack_names *names, const struct task_snapshot *snapshot,
			    struct slow_call *call);
