/* Reads the places of --why from the kernel, names them, and adds them to the series. */
#pragma once

#include "bpf_skel/core/why_shared.h"
#include "util/bpf/object/stack_names.h"
#include "util/bpf/series/series_table.h"
#include "util/model/why.h"

struct why_places;

/* The table and the names must outlive it. */
int why_places_create(struct series_table *table, struct stack_names *names,
		      struct why_places **places);
void why_places_destroy(struct why_places *places);

/* Adds the places of the calls that have ended, if it is time to. Call it ten times a second. */
int why_places_poll(struct why_places *places);

/* Adds them now, as a generation ends. Those of the next one wait for the next poll. */
int why_places_read_generation(struct why_places *places, uint32_t generation);

/* Which call a slow record is of. */
struct call_identity {
	uint32_t site;
	uint64_t start_ns;
};

/* Adds the places of a call that has ended, and that --slowest or --slower has picked. */
int why_places_of_call(struct why_places *places, struct call_identity call, struct call_why *why);

/* Adds the places of a call that a task still had open at seen_ns, up to then. */
int why_places_of_open_call(struct why_places *places, uint64_t task, uint64_t start_ns,
			    uint64_t seen_ns, struct call_why *why);

/* Adds the wait that an open call is in as a place, with the stacks that the call has. */
int why_places_of_wait(struct why_places *places, const struct present_wait *wait,
		       struct slow_call *call);

/* Once the slowest calls of a generation have been given their places. */
void why_places_drop_slowest(struct why_places *places, uint32_t generation);

/* At the end of the run, says how many calls it could not attribute. */
void why_places_note_gaps(const struct why_places *places);
