#include "util/perf/machine/space.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/macros.h"

#define RUN_MAX SIZE_OR_FUZZED(64, 4)

/*
 * The current mappings are kept in short runs, so that an insertion moves few of them. A forked
 * space shares its parent's runs until either changes one.
 */
struct mapping_run {
	size_t users;
	size_t count; /* never 0 */
	struct mapping items[RUN_MAX];
};

/* The index of the first run that ends above address; else of the last. There must be one. */
static size_t run_above(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->current.count - 1;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct mapping_run *run = space->current.items[middle];

		if (run->items[run->count - 1].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The index of the run's first mapping that ends above address; else its count. */
static size_t index_above(const struct mapping_run *run, uint64_t address)
{
	size_t low = 0, high = run->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (run->items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The first current mapping that ends above address, or NULL. */
static const struct mapping *first_above(const struct space *space, uint64_t address)
{
	const struct mapping_run *run;
	size_t index;

	if (!space->current.count)
		return NULL;
	run = space->current.items[run_above(space, address)];
	index = index_above(run, address);
	return index < run->count ? &run->items[index] : NULL;
}

static struct mapping_run *run_create(const struct mapping *items, size_t count)
{
	struct mapping_run *run = malloc(sizeof(*run));

	if (run) {
		run->users = 1;
		run->count = count;
		memcpy(run->items, items, count * sizeof(*items));
	}
	return run;
}

static int insert_run(struct space *space, size_t place, const struct mapping *items, size_t count)
{
	struct mapping_run *run = run_create(items, count);

	if (!run || !vec_add(&space->current)) {
		free(run);
		return fail_nomem();
	}
	for (size_t i = space->current.count - 1; i > place; i--)
		space->current.items[i] = space->current.items[i - 1];
	space->current.items[place] = run;
	return 0;
}

/* The run at a place, which no other space shares from now on; or NULL. */
static struct mapping_run *own_run(struct space *space, size_t place)
{
	struct mapping_run *run = space->current.items[place], *copy;

	if (run->users == 1)
		return run;
	copy = run_create(run->items, run->count);
	if (copy) {
		run->users--;
		space->current.items[place] = copy;
	}
	return copy;
}

/* Its range must be free. */
static int put_in(struct space *space, struct mapping mapping)
{
	struct mapping_run *run;
	size_t place, index;

	if (!space->current.count)
		return insert_run(space, 0, &mapping, 1);
	place = run_above(space, mapping.start);
	run = own_run(space, place);
	if (!run)
		return fail_nomem();
	index = index_above(run, mapping.start);
	if (run->count == RUN_MAX) {
		if (insert_run(space, place + 1, run->items + RUN_MAX / 2, RUN_MAX / 2))
			return -ENOMEM;
		run->count = RUN_MAX / 2;
		if (index > run->count) {
			index -= run->count;
			run = space->current.items[place + 1];
		}
	}
	memmove(run->items + index + 1, run->items + index,
		(run->count++ - index) * sizeof(mapping));
	run->items[index] = mapping;
	return 0;
}

/* Removes the current mapping that holds address. */
static int take_out(struct space *space, uint64_t address)
{
	size_t place = run_above(space, address), index;
	struct mapping_run *run = own_run(space, place);

	if (!run)
		return fail_nomem();
	index = index_above(run, address);
	memmove(run->items + index, run->items + index + 1,
		(--run->count - index) * sizeof(*run->items));
	if (run->count)
		return 0;
	free(run);
	for (space->current.count--; place < space->current.count; place++)
		space->current.items[place] = space->current.items[place + 1];
	return 0;
}

/* The index of the first replaced mapping that outlived time. */
static size_t first_alive(const struct space *space, uint64_t time)
{
	size_t low = 0, high = space->replaced.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->replaced.items[middle].died > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct mapping clipped(struct mapping mapping, uint64_t start, uint64_t end)
{
	start = MAX(start, mapping.start);
	mapping.offset += start - mapping.start;
	mapping.start = start;
	mapping.end = MIN(end, mapping.end);
	return mapping;
}

/* Moves the part of old that a new mapping covers into the past. */
static int cover(struct space *space, struct mapping old, const struct mapping *mapping)
{
	struct mapping covered = clipped(old, mapping->start, mapping->end);
	int err = take_out(space, old.start);

	covered.died = mapping->born;
	if (!err && covered.died > covered.born)
		err = vec_push(&space->replaced, covered);
	if (!err && old.start < mapping->start)
		err = put_in(space, clipped(old, 0, mapping->start));
	if (!err && old.end > mapping->end)
		err = put_in(space, clipped(old, mapping->end, UINT64_MAX));
	return err;
}

int space_add(struct space *space, const struct mapping *mapping)
{
	const struct mapping *old;
	int err = 0;

	if (mapping->start >= mapping->end)
		return 0;
	while (!err && (old = first_above(space, mapping->start)) && old->start < mapping->end)
		err = cover(space, *old, mapping);
	if (err)
		return err;
	return put_in(space, *mapping);
}

int space_copy(struct space *space, const struct space *from)
{
	vec_for_each(run, &from->current) {
		if (vec_push(&space->current, *run))
			return -ENOMEM;
		(*run)->users++;
	}
	return 0;
}

const struct mapping *space_find(const struct space *space, uint64_t time, uint64_t address)
{
	const struct mapping *now = first_above(space, address);

	/* Recordings tell of no unmapping, so what is free now always was. */
	if (!now || now->start > address)
		return NULL;
	if (now->born <= time)
		return now;
	for (size_t i = first_alive(space, time); i < space->replaced.count; i++) {
		const struct mapping *old = &space->replaced.items[i];

		if (old->start <= address && address < old->end)
			return old->born <= time ? old : NULL;
	}
	return NULL;
}

const struct mapping *space_next(const struct space *space, uint64_t address)
{
	const struct mapping *next = first_above(space, address);

	if (next && next->start <= address)
		return first_above(space, next->end);
	return next;
}

void space_forget(struct space *space, uint64_t time)
{
	size_t dead = first_alive(space, time);

	if (!dead)
		return;
	space->replaced.count -= dead;
	memmove(space->replaced.items, space->replaced.items + dead,
		space->replaced.count * sizeof(struct mapping));
}

void space_clear(struct space *space)
{
	vec_for_each(run, &space->current) {
		if (!--(*run)->users)
			free(*run);
	}
	vec_free(&space->current);
	vec_free(&space->replaced);
}
