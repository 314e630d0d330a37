/* Reads untrusted bytes in order. A read past the end gives zeros, and marks the cursor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const char *at;
	size_t left;
	bool overrun;
};

/* The next count items of size bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t count, size_t size)
{
	const char *taken = cursor->at;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += bytes;
	cursor->left -= bytes;
	return taken;
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_take(cursor, 1, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

/* A string in a field of size bytes. It is "" unless it ends there. */
static inline const char *cursor_text(struct cursor *cursor, size_t size)
{
	const char *text = cursor_take(cursor, 1, size);

	if (text && memchr(text, '\0', size))
		return text;
	cursor->overrun = true;
	return "";
}
