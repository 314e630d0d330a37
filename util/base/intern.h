/* A pool that keeps one copy of each string, so that equal strings are equal pointers. */
#pragma once

#include "util/base/map.h"

/* Zeroed is empty. */
struct intern_pool {
	struct map by_hash;
};

/* The pool's copy of text, which lives as long as the pool; or NULL with the error recorded. */
const char *intern(struct intern_pool *pool, const char *text);
void intern_pool_clear(struct intern_pool *pool);
