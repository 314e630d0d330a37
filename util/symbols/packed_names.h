/*
 * The names of the kernel's symbols, as the kernel keeps them in memory. Each is a length and that
 * many tokens, which stand for pieces of text. The first letter of the text is the symbol's type.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/symbols/name_start.h"
#include "util/symbols/symtab.h"

#define PACKED_TOKENS 256

/* Copies of the kernel's tables. */
struct packed_names {
	uint32_t count; /* kallsyms_num_syms */
	const uint8_t *names; /* kallsyms_names */
	size_t names_size;
	const char *tokens; /* kallsyms_token_table, with a NUL after its tokens_size bytes */
	size_t tokens_size;
	uint16_t token_offsets[PACKED_TOKENS]; /* kallsyms_token_index */
};

/*
 * Passes visit each symbol that starts like one of the wanted names, with nothing but its name.
 * Returns -EINVAL, with no message recorded, if the tables are not in that format.
 */
int packed_names_scan(const struct packed_names *packed, const struct name_start *wanted,
		      size_t wanted_count, symbol_visitor *visit, void *context);
