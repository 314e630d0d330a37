/* A hash map from 64-bit keys to non-NULL pointers, which it does not own. Zeroed is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/base/hash.h"

struct map_entry {
	uint64_t key;
	void *value;
};

struct map {
	struct map_entry *entries;
	size_t count;
	size_t capacity; /* 0 or a power of two */
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return ((key ^ key >> 32) * HASH_SPREAD >> 32) & (map->capacity - 1);
}

/* The value, or NULL. Inline because decoders call it once per record. */
static inline void *map_get(const struct map *map, uint64_t key)
{
	if (!map->capacity)
		return NULL;
	for (size_t i = map_home(map, key);; i = (i + 1) & (map->capacity - 1)) {
		if (!map->entries[i].value || map->entries[i].key == key)
			return map->entries[i].value;
	}
}

/* Adds or replaces. */
int map_put(struct map *map, uint64_t key, void *value);

/* Adds a malloc'ed value of size zeroed bytes for a new key; or NULL with the error recorded. */
void *map_add_zeroed(struct map *map, uint64_t key, size_t size);

/* The key's value, which is added in that way if the map lacks it. */
static inline void *map_get_or_add(struct map *map, uint64_t key, size_t size)
{
	void *value = map_get(map, key);

	if (value)
		return value;
	return map_add_zeroed(map, key, size);
}

/* Returns the value that was removed, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/*
 * Removes each value for which drop returns true; drop may free it then. It may be asked twice
 * about a value that stays.
 */
void map_remove_if(struct map *map, bool (*drop)(void *context, void *value), void *context);

/* Empties the map, and passes each value to release unless that is NULL. */
void map_clear(struct map *map, void (*release)(void *value));

/* The first used entry at or after index, or NULL. */
struct map_entry *map_next(const struct map *map, size_t index);

/* The map must not change meanwhile. */
#define map_for_each(entry, map)                                  \
	for (struct map_entry *entry = map_next(map, 0); (entry); \
	     (entry) = map_next(map, (entry) - (map)->entries + 1))

/* Keeps one copy of each string, so that equal strings are equal pointers. Zeroed is empty. */
struct intern_pool {
	struct map by_hash;
};

/* The pool's copy of text, which lives as long as the pool; or NULL with the error recorded. */
const char *intern(struct intern_pool *pool, const char *text);
void intern_pool_clear(struct intern_pool *pool);
