#include "util/model/place.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/hash.h"
#include "util/base/macros.h"
#include "util/base/map.h"

/* What the holder of a reference is taken to spend on it: a table row, and its index. */
#define REFERENCE_SIZE 96

/* One allocation: this, the frames of its four stacks, and then all its texts. */
struct kept_place {
	struct place place;
	struct kept_place *next; /* with the same hash */
	uint64_t hash;
	uint64_t serial;
	size_t references;
	size_t size;
	char *frames[];
};

static struct {
	struct map by_hash;
	uint64_t serials;
	size_t memory;
} pool;

const char *cause_key(enum cause cause)
{
	static const char *const keys[CAUSES] = {
		[CAUSE_RUNNING] = "running",
		[CAUSE_IRQ] = "irq",
		[CAUSE_RUNQUEUE] = "runqueue",
		[CAUSE_THROTTLED] = "throttled",
		[CAUSE_IO] = "io",
		[CAUSE_LOCK] = "lock",
		[CAUSE_FUTEX] = "futex",
		[CAUSE_SLEEP] = "sleep",
	};

	return keys[cause];
}

const struct place *place_bare(enum cause cause)
{
	static struct place bare[CAUSES];

	bare[cause].cause = cause;
	return &bare[cause];
}

static size_t frame_count(const struct place *place)
{
	return place->stack.count + place->user_stack.count + place->by.stack.count +
	       place->by.user_stack.count;
}

bool place_is_bare(const struct place *place)
{
	return !frame_count(place) && !place->lock && place->by.kind == BY_NOBODY;
}

static uint64_t hash_frames(uint64_t hash, const frame_list *frames)
{
	vec_for_each(name, frames)
		hash = hash_text(hash, *name);
	return hash_number(hash, frames->count);
}

static uint64_t hash_place(const struct place *place)
{
	uint64_t hash = hash_number(HASH_START, place->cause);

	hash = hash_frames(hash, &place->stack);
	hash = hash_frames(hash, &place->user_stack);
	hash = hash_text(hash, place->lock ?: "");
	hash = hash_text(hash, place->by.name ?: "");
	hash = hash_number(hash, place->by.tid);
	hash = hash_frames(hash, &place->by.stack);
	return hash_frames(hash, &place->by.user_stack);
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_culprit(const struct culprit *a, const struct culprit *b)
{
	return a->kind == b->kind && a->pid == b->pid && a->tid == b->tid &&
	       same_text(a->name, b->name) && frames_equal(&a->stack, &b->stack) &&
	       frames_equal(&a->user_stack, &b->user_stack);
}

static bool same_place(const struct place *a, const struct place *b)
{
	return a->cause == b->cause && same_text(a->lock, b->lock) &&
	       frames_equal(&a->stack, &b->stack) && frames_equal(&a->user_stack, &b->user_stack) &&
	       same_culprit(&a->by, &b->by);
}

const struct place *place_find(const struct place *place)
{
	const struct kept_place *kept;

	if (place_is_bare(place))
		return place_bare(place->cause);
	kept = map_get(&pool.by_hash, hash_place(place));
	while (kept && !same_place(&kept->place, place))
		kept = kept->next;
	return kept ? &kept->place : NULL;
}

static size_t text_size(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static size_t frames_size(const frame_list *frames)
{
	size_t size = frames->count * sizeof(*frames->items);

	vec_for_each(name, frames)
		size += text_size(*name);
	return size;
}

/* Where the next frame and the next text of a kept place go. */
struct packer {
	char **frame;
	char *text;
};

static char *pack_text(struct packer *packer, const char *text)
{
	char *copy = packer->text;

	if (!text)
		return NULL;
	packer->text = stpcpy(copy, text) + 1;
	return copy;
}

static frame_list pack_frames(struct packer *packer, const frame_list *frames)
{
	frame_list copy = { .items = packer->frame, .count = frames->count };

	vec_for_each(name, frames)
		*packer->frame++ = pack_text(packer, *name);
	return copy;
}

static struct kept_place *pack_place(const struct place *place)
{
	const struct culprit *by = &place->by;
	size_t size = sizeof(struct kept_place) + text_size(place->lock) + text_size(by->name) +
		      frames_size(&place->stack) + frames_size(&place->user_stack) +
		      frames_size(&by->stack) + frames_size(&by->user_stack);
	struct kept_place *kept = malloc(size);
	struct packer packer;

	if (!kept)
		return NULL;
	*kept = (struct kept_place){ .place = *place, .hash = hash_place(place), .size = size };
	packer = (struct packer){ kept->frames, (char *)(kept->frames + frame_count(place)) };
	kept->place.sampled = false;
	kept->place.stack = pack_frames(&packer, &place->stack);
	kept->place.user_stack = pack_frames(&packer, &place->user_stack);
	kept->place.lock = pack_text(&packer, place->lock);
	kept->place.by.name = pack_text(&packer, by->name);
	kept->place.by.stack = pack_frames(&packer, &by->stack);
	kept->place.by.user_stack = pack_frames(&packer, &by->user_stack);
	return kept;
}

static const struct place *add_to_pool(const struct place *place)
{
	struct kept_place *kept = pack_place(place), *first;

	if (!kept) {
		fail_nomem();
		return NULL;
	}
	first = map_get(&pool.by_hash, kept->hash);
	if (first) {
		kept->next = first->next;
		first->next = kept;
	} else if (map_put(&pool.by_hash, kept->hash, kept)) {
		free(kept);
		return NULL;
	}
	kept->serial = CAUSES + pool.serials++;
	pool.memory += kept->size;
	return &kept->place;
}

static void remove_from_pool(struct kept_place *kept)
{
	struct kept_place *before = map_get(&pool.by_hash, kept->hash);

	if (before == kept) {
		map_remove(&pool.by_hash, kept->hash);
		/* It takes the room that was just freed, so this cannot fail. */
		if (kept->next)
			map_put(&pool.by_hash, kept->hash, kept->next);
	} else {
		while (before->next != kept)
			before = before->next;
		before->next = kept->next;
	}
	pool.memory -= kept->size;
	free(kept);
	if (!pool.by_hash.count)
		map_clear(&pool.by_hash, NULL);
}

static struct kept_place *kept_of(const struct place *place)
{
	return container_of(place, struct kept_place, place);
}

const struct place *place_keep(const struct place *place)
{
	const struct place *kept = place_find(place);

	if (!kept)
		kept = add_to_pool(place);
	if (kept)
		place_hold(kept);
	return kept;
}

void place_hold(const struct place *place)
{
	if (place_is_bare(place))
		return;
	kept_of(place)->references++;
	pool.memory += REFERENCE_SIZE;
}

void place_release(const struct place *place)
{
	if (place_is_bare(place))
		return;
	pool.memory -= REFERENCE_SIZE;
	if (--kept_of(place)->references == 0)
		remove_from_pool(kept_of(place));
}

uint64_t place_serial(const struct place *place)
{
	return place_is_bare(place) ? place->cause : kept_of(place)->serial;
}

bool places_are_full(void)
{
	return pool.memory >= PLACES_MEMORY_MAX;
}
