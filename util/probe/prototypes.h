/* The parameters of kernel functions, from the BTF of the kernel and its modules. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/base/vec.h"
#include "util/probe/btf_file.h"

struct prototype_file;

/* Zeroed is empty. All that it hands out lives as long as it does. */
struct prototypes {
	VEC(struct prototype_file) files; /* the kernel's comes first */
};

/* Zeroed has no parameters. */
struct prototype {
	const struct btf_file *file;
	const struct btf_type *type;
	uint32_t count; /* of its parameters */
	bool is_one_of_several; /* another function of this name has another prototype */
};

enum parameter_kind {
	PARAMETER_VARIADIC, /* the "..." */
	PARAMETER_SIGNED,
	PARAMETER_UNSIGNED, /* a pointer or a bool too */
	PARAMETER_ENUM,
	PARAMETER_OTHER, /* such as a struct that is passed by value */
};

struct parameter {
	const char *name;
	enum parameter_kind kind;
	const struct btf_type *type; /* without typedefs and qualifiers */
	/* PARAMETER_OTHER */
	const char *kind_name; /* BTF's word for it, such as "STRUCT" */
	uint32_t size;
};

/* Reads the running kernel's BTF, and that of each loaded module. */
int prototypes_load(struct prototypes *prototypes);

/* Reads only the kernel's and this module's, if any, and sets file to the one to look in. */
int prototypes_need(struct prototypes *prototypes, const char *module,
		    const struct btf_file **file);

/* Takes over the malloc'ed contents of a file of /sys/kernel/btf. The kernel's must come first. */
int prototypes_add(struct prototypes *prototypes, const char *name, char *data, size_t size);
void prototypes_clear(struct prototypes *prototypes);

/* module is NULL for the kernel itself. A function that BTF does not describe has no parameters. */
struct prototype prototypes_find(const struct prototypes *prototypes, const char *module,
				 const char *name);

struct parameter prototype_parameter(const struct prototype *prototype, uint32_t index);

/* The name that a PARAMETER_ENUM's type has for the value; or NULL. */
const char *prototype_enumerator(const struct prototype *prototype,
				 const struct parameter *parameter, int64_t value);
