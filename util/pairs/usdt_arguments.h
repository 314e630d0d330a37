/* Reads the assembler operands in which a USDT note says where the probe's arguments are. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/model/usdt.h"
#include "util/symbols/symtab.h"

struct usdt_site {
	bool is_arm64; /* or else x86-64 */
	uint64_t address; /* of the probe */
	const struct symtab *symbols; /* of its file; or NULL */
};

/* An operand that is not understood gives an unreadable argument, and the others stay good. */
void usdt_parse_arguments(const char *text, const struct usdt_site *site,
			  struct usdt_arguments *arguments);
