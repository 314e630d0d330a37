/*
 * Pieces of a line, for the sinks that write one per event. With printf they would fall behind a
 * tight loop.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

static inline void put_char(FILE *out, char c)
{
	putc_unlocked(c, out);
}

static inline void put_text(FILE *out, const char *text)
{
	fputs_unlocked(text, out);
}

/* Writes nothing if count is negative. */
void put_spaces(FILE *out, int count);

/* Right-aligned in width columns, which pad fills. Returns the number of digits. */
int put_number(FILE *out, uint64_t value, int width, char pad);

/* Text from outside, made harmless for a terminal. */
void put_name(FILE *out, const char *name);

/* "name", or as the kernel writes a function of a module: "name [module]". */
void put_symbol(FILE *out, const char *name, const char *module);
