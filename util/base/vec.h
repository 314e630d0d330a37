/* Growable arrays. A zeroed one is empty. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>

#include "util/base/scope.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

void *vec_add_item(void *items, size_t *count, size_t *capacity, size_t size);

/* Appends a zeroed item and returns it; or NULL with the error recorded. Items may move. */
#define vec_add(v)                                                                      \
	((__typeof__((v)->items))vec_add_item(&(v)->items, &(v)->count, &(v)->capacity, \
					      sizeof(*(v)->items)))

/* Appends a copy of value. Evaluates to 0 or -ENOMEM. */
#define vec_push(v, value)                      \
	({                                      \
		__auto_type slot_ = vec_add(v); \
		if (slot_)                      \
			*slot_ = (value);       \
		slot_ ? 0 : -ENOMEM;            \
	})

#define vec_for_each(item, v)                            \
	for (__typeof__(*(v)->items) *item = (v)->items; \
	     (item) && (item) < (v)->items + (v)->count; (item)++)

#define vec_sort(v, compare) \
	((v)->count ? qsort((v)->items, (v)->count, sizeof(*(v)->items), compare) : (void)0)

#define vec_free(v) (free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)

/* Frees a vector when it goes out of scope, but nothing that its items point to. */
#define autovec scoped(free_guard)
