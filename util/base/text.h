/* Names that come from outside (tasks, symbols, paths), and text as people type it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Replaces each byte of invalid UTF-8 with '?', in place. Returns text. */
char *text_make_utf8(char *text);

/* The same, and control characters too, so that the text cannot drive a terminal. */
char *text_make_printable(char *text);

/* Writes text made printable, padded like printf's "%*s". */
void text_print(FILE *out, int width, const char *text);

/* Cuts white space off both ends, in place. Returns the new start. */
char *text_trim(char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether one of the globs matches the name. Each begins with a star or a plain character. */
bool text_matches_any(const char *const *globs, size_t count, const char *name);

/* A malloc'ed printf, or NULL. */
char *text_format(const char *fmt, ...) __attribute__((format(printf, 1, 2)));

/* Edits (insert, delete, change, swap) between two names, ignoring case; limit + 1 if more. */
unsigned int text_distance(const char *a, const char *b, unsigned int limit);

/* True on a terminal, unless NO_COLOR is set or TERM is dumb. */
bool text_wants_colour(int fd);
