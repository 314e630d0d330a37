#include "util/base/vec.h"

#include <string.h>

#include "util/base/error.h"

void *vec_add_item(void *items, size_t *count, size_t *capacity, size_t size)
{
	char *array;

	memcpy(&array, items, sizeof(array));
	if (*count == *capacity) {
		size_t larger = *capacity ? *capacity * 2 : 4;

		array = reallocarray(array, larger, size);
		if (!array) {
			fail_nomem();
			return NULL;
		}
		memcpy(items, &array, sizeof(array));
		*capacity = larger;
	}
	return memset(array + (*count)++ * size, 0, size);
}
