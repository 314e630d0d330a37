#include "util/base/map.h"

#include <stdlib.h>

#include "util/base/error.h"

/* The key's entry, or the free one where it belongs. */
static struct map_entry *find(const struct map *map, uint64_t key)
{
	size_t i = map_home(map, key);

	while (map->entries[i].value && map->entries[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return &map->entries[i];
}

static int grow(struct map *map)
{
	struct map larger = { .count = map->count,
			      .capacity = map->capacity ? map->capacity * 2 : 8 };

	larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
	if (!larger.entries)
		return fail_nomem();
	map_for_each(entry, map)
		*find(&larger, entry->key) = *entry;
	free(map->entries);
	*map = larger;
	return 0;
}

int map_put(struct map *map, uint64_t key, void *value)
{
	struct map_entry *entry;

	if (map->count >= map->capacity / 2 && grow(map))
		return -ENOMEM;
	entry = find(map, key);
	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
	return 0;
}

void *map_add_zeroed(struct map *map, uint64_t key, size_t size)
{
	void *value = calloc(1, size);

	if (value && map_put(map, key, value) == 0)
		return value;
	free(value);
	fail_nomem();
	return NULL;
}

void *map_remove(struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, hole;
	void *value = map_get(map, key);

	if (!value)
		return NULL;
	hole = find(map, key) - map->entries;
	/* Pull back every later entry of the run whose search would stop at the hole. */
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - map_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return value;
}

void map_remove_if(struct map *map, bool (*drop)(void *context, void *value), void *context)
{
	for (size_t i = 0; i < map->capacity; i++) {
		const struct map_entry *entry = &map->entries[i];

		/* A removal may move a later entry into this place. */
		while (entry->value && drop(context, entry->value))
			map_remove(map, entry->key);
	}
}

void map_clear(struct map *map, void (*release)(void *value))
{
	if (release) {
		map_for_each(entry, map)
			release(entry->value);
	}
	free(map->entries);
	*map = (struct map){};
}

struct map_entry *map_next(const struct map *map, size_t index)
{
	for (; index < map->capacity; index++) {
		if (map->entries[index].value)
			return &map->entries[index];
	}
	return NULL;
}
