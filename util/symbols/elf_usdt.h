/* The USDT probes of an ELF file. */
#pragma once

#include "util/base/map.h"
#include "util/symbols/elf_file.h"

/* One place of a probe. Its strings live as long as the file. */
struct usdt_note {
	uint64_t address;
	uint64_t semaphore; /* the address of a counter that the program tests first; or 0 */
	const char *provider;
	const char *name;
	const char *arguments; /* in the assembler's syntax, such as "-4@%edi 8@16(%rsp)" */
};

typedef int usdt_visitor(void *context, const struct usdt_note *note);

/* Visits each note of a 64-bit file that is whole. A result other than 0 ends it with that. */
int elf_visit_usdt_notes(const struct elf_file *file, usdt_visitor *visit, void *context);

/* Adds, as a key, the address of each probe that has a semaphore. */
int elf_read_semaphore_probes(const struct elf_file *file, struct map *addresses);
