/* Build ids, which tell one build of a binary or kernel from another. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BUILD_ID_MAX 20 /* as in perf.data: a longer one is cut */

struct build_id {
	uint8_t bytes[BUILD_ID_MAX];
	uint8_t size; /* 0 if there is none */
};

struct build_id_text {
	char text[2 * BUILD_ID_MAX + 1];
};

struct build_id build_id_from_bytes(const void *bytes, size_t size);

/* In hex. Use as build_id_format(id).text within one expression. */
struct build_id_text build_id_format(const struct build_id *id);

/* Trailing zeros do not count, since older perf.data files pad every id to 20 bytes. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* Of the running kernel if module is NULL, else of that loaded module. */
int build_id_of_kernel(const char *module, struct build_id *id);
