/* The pool of strings. */
#include "util/base/map.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"

const char *intern(struct intern_pool *pool, const char *text)
{
	uint64_t key = 0xcbf29ce484222325ULL; /* FNV-1a */
	autofree char *copy = NULL;
	const char *known;

	for (const char *p = text; *p; p++)
		key = (key ^ (unsigned char)*p) * 0x100000001b3ULL;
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
