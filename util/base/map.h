/* A hash map from 64-bit keys to non-NULL pointers, which it does not own. Zeroed is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	void *value;
};

struct map {
	struct map_entry *entries;
	size_t count;
	size_t capacity; /* 0 or a power of two */
};

/* Folds one more word into a key that stands for several. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15ULL;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return ((key ^ key >> 32) * 0x9e3779b97f4a7c15ULL >> 32) & (map->capacity - 1);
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

/* Returns the value that was removed, or NULL. */
void *map_remove(struct map *map, uint64_t key);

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
