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

/* The kernel's tables. The small ones are copies. */
struct packed_names {
	uint32_t count; /* kallsyms_num_syms */
	size_t names_size; /* of kallsyms_names */
	/* Gives a piece of that, which lasts until the next call; or NULL. */
	const uint8_t *(*read_names)(const void *source, size_t offset, size_t size);
	const void *source;
	size_t piece_size; /* the most that is asked for; at least 1024 */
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
