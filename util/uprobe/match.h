/* Which functions of a binary a name, a glob or an address means. */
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
	struct symtab *unnamed; /* stands in for the symbol that an address lacks; or NULL */
};

/* Searches the target's named images. Fails, with near names, if nothing matches. */
int user_match(const struct user_target *target, const char *typed, struct user_matches *matches);
void user_matches_clear(struct user_matches *matches);

/* Whether a function is given as 0xADDRESS, as nm or objdump shows it. */
bool is_address(const char *typed);

/* Fails unless a symbol or the unwind tables say that a function starts there. */
int user_match_address(const struct user_target *target, const char *typed,
		       struct user_matches *matches);
