/* The expressions of a run, in the tracker: their settings, their maps and their code. */
#pragma once

#include "util/bpf/object/object.h"
#include "util/model/group.h"

/* Before the object is loaded, and after that. They do little for a run without expressions. */
int values_choose_settings(struct object *object);
int values_prepare(struct object *object);
void values_clear(struct object *object);

/*
 * Adds the terms of --by to an empty group. kept is what values_copy() took from the call, if the
 * group may have had no other call yet; else NULL. -ENOENT, with no message, if the kernel had no
 * room for the values.
 */
int values_group(const struct object *object, size_t probe, const struct group_id *id,
		 const void *kept, struct group *group);

/* Appends the terms of --show, from what values_copy() took from a call that began at time_ns. */
int values_show(const struct object *object, size_t probe, const void *kept, uint64_t time_ns,
		value_list *values);

/* Empties the table of a generation that has been drained. */
void values_forget(struct object *object, uint32_t generation);

/* Whether that generation should end soon, for the sake of its values. */
bool values_are_due(const struct object *object, uint32_t generation);
