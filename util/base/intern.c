/* The pool of strings. */
#include "util/base/map.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/hash.h"
#include "util/base/scope.h"

const char *intern(struct intern_pool *pool, const char *text)
{
	uint64_t key = hash_text(HASH_START, text);
	autofree char *copy = NULL;
	const char *known;

	/* Strings with one hash take consecutive keys. */
	for (; (known = map_get(&pool->by_hash, key)); key++) {
		if (strcmp(known, text) == 0)
			return known;
	}
	copy = strdup(text);
	if (!copy || map_put(&pool->by_hash, key, copy)) {
		fail_nomem();
		return NULL;
	}
	return take_ptr(copy);
}

void intern_pool_clear(struct intern_pool *pool)
{
	map_clear(&pool->by_hash, free);
}
