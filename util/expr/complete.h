/* The names that can end an expression that is still being typed. */
#pragma once

#include "util/probe/probe.h"

struct expr_completion {
	const char *text; /* up to the cursor */
	bool is_key; /* its first term sees only the first event, and its second only the second */
	/* Gets each name, whatever it starts with, and perhaps more than once. */
	int (*visit)(void *context, const char *name);
	void *context;
};

/* Where the name begins that the text ends in. It may be empty. */
const char *expr_last_name(const char *text);

/*
 * Visits what can stand in place of the last name, for any of the probes: variables and functions,
 * the members after "->" or ".", or the enumerators after "==" or "!=". A function's name ends in
 * its bracket. If set is NULL, it visits what every probe has.
 */
int expr_complete(const struct expr_completion *request, const struct probe_set *set);
