/*
 * The calls that the kernel did not show to the programs at all. It skips a program that would run
 * inside itself, or a kprobe that would run inside any other, and counts only how often.
 */
#pragma once

#include "util/bpf/series/series_table.h"
#include "util/state/state.h"

enum skip_kind {
	SKIPS_OF_PROGRAM, /* an entry's, whose return is not counted if it comes alone */
	SKIPS_OF_KPROBE, /* an entry's, whose return is */
	SKIPS_OF_SESSION, /* entries, whose returns never come, and returns */
	SKIPS_OF_TRAMPOLINE, /* an entry's and a return's, which are skipped one by one */
	SKIPS_OF_MULTI_LINK,
	SKIPS_OF_KPROBE_EVENT,
};

/* One of the kernel's counts. Its descriptors belong to the caller, and stay open. */
struct skip_source {
	enum skip_kind kind;
	int fd; /* the entry's program, or the link; for an event, its number */
	int return_fd; /* of a trampoline's return program */
	int site; /* whose calls it counts; -1 for several, or for more than the site's */
	uint64_t at_start;
	uint64_t latest;
	uint64_t counted; /* calls so far */
};

/* Zeroed is empty. */
struct skips {
	VEC(struct skip_source) sources;
	const struct state *state; /* that has the kprobe events; or NULL */
	bool started;
	uint64_t overruns_counted;
};

int skips_add(struct skips *skips, struct skip_source source);

/* Lets the site's programs check a call against the skips of this return program. */
int skips_show_to_programs(const struct object *object, const struct site *site, int return_fd);

/* Whether every call of a site is counted in one series, so that a skipped one is known to be. */
bool skips_are_attributable(const struct object *object);

/* Reads the counts. The first time, that only marks the start. */
int skips_read(struct skips *skips);

/*
 * Counts what was read and is not counted yet: as missed in the table if it is known whose calls
 * they were, else in lost_events. The tallies up to the reading must be drained first.
 */
int skips_count(struct skips *skips, struct series_table *table, uint64_t *lost_events);

void skips_clear(struct skips *skips);
