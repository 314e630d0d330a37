/* Which functions of a binary a name or glob means, as C, C++ or Rust spell it. */
#pragma once

#include "util/uprobe/loader.h"
#include "util/uprobe/sites.h"

struct user_match {
	char *name; /* with the parameters, for C++ */
	piece_list pieces;
};

/* Zeroed is empty. */
struct user_matches {
	VEC(struct user_match) functions; /* by name */
	bool by_glob;
};

/* Searches the target's named images. Fails, with near names, if nothing matches. */
int user_match(const struct user_target *target, const char *typed, struct user_matches *matches);
void user_matches_clear(struct user_matches *matches);
