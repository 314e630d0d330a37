/* BINARY:0xADDRESS: a function by the address that nm or objdump shows for it. */
#pragma once

#include "util/uprobe/match.h"

bool is_address(const char *typed);

/* Fails unless a symbol or the unwind tables say that a function starts there. */
int user_match_address(const struct user_target *target, const char *typed,
		       struct user_matches *matches);
