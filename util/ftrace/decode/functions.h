/* Turns the addresses in records into functions, and knows what the run's filters say of each. */
#pragma once

#include "util/base/map.h"
#include "util/ftrace/decode/config.h"
#include "util/model/event.h"
#include "util/probe/prototypes.h"
#include "util/symbols/symtab.h"

struct traced_function {
	struct function function;
	bool wanted; /* -T names it, or there is no -T */
	bool root; /* -G names it, or there is no -G */
	bool pruned; /* -g names it */
	bool execve;
	bool ends_task; /* so neither it nor the calls around it return */
	struct prototype prototype; /* with args */
	char address_text[20]; /* its name if it has no other */
};

struct filter_site;

struct functions {
	const struct ftrace_config *config;
	const struct symtab *symbols; /* or NULL */
	const struct prototypes *prototypes; /* or NULL */
	VEC(struct filter_site) sites; /* of -T, -G and -g, by address */
	struct map by_start; /* owns them */
	struct map by_address;
};

/* symbols names what the filters don't. It and prototypes may be NULL. */
int functions_init(struct functions *functions, const struct ftrace_config *config,
		   const struct symtab *symbols, const struct prototypes *prototypes);
void functions_clear(struct functions *functions);

/* Whether the name is that of the entry point of the execve system call. */
bool functions_is_execve(const char *name);

const struct traced_function *functions_add(struct functions *functions, uint64_t address);

/* The function around an address; or NULL with the error recorded. */
static inline const struct traced_function *functions_find(struct functions *functions,
							   uint64_t address)
{
	const struct traced_function *known = map_get(&functions->by_address, address);

	if (known)
		return known;
	return functions_add(functions, address);
}

#define ARGUMENTS_SIZE 1024

/* Writes "file=0xffff8880, count=0x10" from an entry record's size bytes of registers. */
void arguments_format(const struct prototype *prototype, const char *registers, size_t size,
		      char text[ARGUMENTS_SIZE]);
