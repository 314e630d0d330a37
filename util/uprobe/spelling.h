/* The ways to write a function's name: as ptool lists it, and as nm, nm -C and gdb print it. */
#pragma once

#include "util/symbols/elf_file.h"

/* Of one symbol. Zeroed is empty. */
struct spellings {
	char *symbol; /* without a version or a clone's suffix */
	char *plain; /* "ns::f<int>"; NULL for C */
	char *full; /* "int ns::f<int>(char*)"; NULL for C */
};

int spellings_fill(struct spellings *spellings, const struct symbol *symbol);
void spellings_clear(struct spellings *spellings);

bool spelled_as_name(const struct symbol *symbol, const struct spellings *spellings,
		     const char *typed);
bool spelled_as_glob(const struct spellings *spellings, const char *glob);

/* A piece of a name or a glob. It may be empty. */
struct literal_part {
	const char *start;
	size_t length;
};

/* What every symbol that is spelled so contains, so that no other has to be demangled. */
struct literal_part literal_part_of(const char *typed);

/* What another tool printed, taken apart. Zeroed is empty. */
struct printed_name {
	char *text; /* perhaps with a return type, parameters and a clone's ".isra.0" */
	const char *version; /* what followed "@" or "@@"; or NULL */
	const char *hash; /* the "h" and 16 digits that ended a Rust name; or NULL */
	bool cold; /* it named the function's cold part */
};

int printed_name_parse(struct printed_name *printed, const char *typed);
void printed_name_clear(struct printed_name *printed);

bool printed_name_means(const struct printed_name *printed, const struct elf_file *file,
			const struct symbol *symbol, const struct spellings *spellings);

/* Whether text is the name, or a declaration of a function of that name. */
bool text_declares(const char *text, const char *name);
