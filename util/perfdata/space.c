#include "util/perfdata/space.h"

#include <string.h>
#include <sys/param.h>

/* The index of the first current mapping that ends above address. */
static size_t first_above(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->current.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->current.items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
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

/* Puts count pieces in the place of the current mappings from first until before last. */
static int splice_in(struct space *space, size_t first, size_t last, const struct mapping *pieces,
		     size_t count)
{
	size_t after = space->current.count - last, total = first + count + after;

	while (space->current.count < total) {
		if (!vec_add(&space->current))
			return -ENOMEM;
	}
	memmove(space->current.items + first + count, space->current.items + last,
		after * sizeof(*pieces));
	memcpy(space->current.items + first, pieces, count * sizeof(*pieces));
	space->current.count = total;
	return 0;
}

int space_add(struct space *space, const struct mapping *mapping)
{
	const struct mapping *old = space->current.items;
	size_t first = first_above(space, mapping->start), last = first, count = 0;
	struct mapping pieces[3];

	if (mapping->start >= mapping->end)
		return 0;
	for (; last < space->current.count && old[last].start < mapping->end; last++) {
		struct mapping covered = clipped(old[last], mapping->start, mapping->end);

		covered.died = mapping->born;
		if (covered.died > covered.born && vec_push(&space->replaced, covered))
			return -ENOMEM;
	}
	if (last > first && old[first].start < mapping->start)
		pieces[count++] = clipped(old[first], 0, mapping->start);
	pieces[count++] = *mapping;
	if (last > first && old[last - 1].end > mapping->end)
		pieces[count++] = clipped(old[last - 1], mapping->end, UINT64_MAX);
	return splice_in(space, first, last, pieces, count);
}

int space_copy(struct space *space, const struct space *from)
{
	return from->current.count
		       ? splice_in(space, 0, 0, from->current.items, from->current.count)
		       : 0;
}

const struct mapping *space_find(const struct space *space, uint64_t time, uint64_t address)
{
	size_t index = first_above(space, address);

	/* Recordings tell of no unmapping, so what is free now always was. */
	if (index == space->current.count || space->current.items[index].start > address)
		return NULL;
	if (space->current.items[index].born <= time)
		return &space->current.items[index];
	for (index = first_alive(space, time); index < space->replaced.count; index++) {
		const struct mapping *old = &space->replaced.items[index];

		if (old->start <= address && address < old->end)
			return old->born <= time ? old : NULL;
	}
	return NULL;
}

const struct mapping *space_next(const struct space *space, uint64_t address)
{
	for (size_t i = first_above(space, address); i < space->current.count; i++) {
		if (space->current.items[i].start > address)
			return &space->current.items[i];
	}
	return NULL;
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
	vec_free(&space->current);
	vec_free(&space->replaced);
}
