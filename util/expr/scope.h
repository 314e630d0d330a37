/*
 * The names that expressions can use for one probe. Each kind of call supplies its own, and has a
 * row in the table of scope.c.
 *
 * A value is found from its probe's source, which is the pointer that the BPF program has in
 * hit.source, or else its context: registers, an event's record, or a struct of the program's own.
 */
#pragma once

#include "util/base/macros.h"
#include "util/base/map.h"
#include "util/expr/type.h"
#include "util/probe/probe.h"
#include "util/probe/prototypes.h"

enum value_location_kind {
	LOCATION_SOURCE, /* at offset in the source, aligned to its size */
	LOCATION_INDIRECT, /* in memory, at displacement from the address that is at offset there */
	LOCATION_DYNAMIC, /* an event's array, whose __data_loc word is at offset */
	LOCATION_RELATIVE, /* the same with __rel_loc */
	/* Of a kernel function, on any probe. */
	LOCATION_ARGUMENT, /* offset is 8 times the number of its register or stack slot, from 0 */
	LOCATION_RESULT,
	LOCATION_CALLER,
};

struct value_location {
	enum value_location_kind kind;
	uint32_t offset;
	int64_t displacement;
	/*
	 * The value is unreadable if the 32-bit word at failed_offset in the source has a bit of
	 * failed_mask.
	 */
	uint32_t failed_offset;
	uint32_t failed_mask;
};

/* Whose memory an address is in. */
enum address_space {
	SPACE_ANY, /* the address itself tells */
	SPACE_USER,
};

/* How a number prints, where its type does not say it all. */
enum value_style {
	STYLE_PLAIN,
	STYLE_RESULT, /* -21 is -EISDIR */
	STYLE_SYMBOL, /* an address, as the function or variable that holds it */
	STYLE_CALLER, /* a return address, as the function that it returns to */
	STYLE_CGROUP, /* an id, as its path */
};

/*
 * The text for a number, malloc'ed; or NULL to print it as its type says. The numbers below
 * NAMED_NUMBERS can be compared by their texts too.
 */
#define NAMED_NUMBERS 4096
typedef char *value_namer(void *context, uint64_t number);

struct variable {
	const char *name;
	struct type type;
	/* Such as "struct file *", which replaces type if the kernel knows it; or NULL. */
	const char *declaration;
	struct value_location location;
	enum address_space space; /* of what it points to */
	enum value_style style;
	value_namer *namer; /* or NULL */
	void *namer_context;
	bool at_end; /* it is read when the call ends. Then it is end.NAME too */
	bool is_register; /* its type is not known, so it may hold an int as well as a long */
	bool is_builtin; /* such as ret and caller. It goes before the built-in of that name */
	const char *refusal; /* why it cannot be read, as "CAUSE; REMEDY"; or NULL */
};

/* What all the scopes of a run share. Zeroed is empty. */
struct scope_sources {
	struct prototypes kernel; /* the files of BTF that were needed so far */
	struct intern_pool names;
};

/* Zeroed is empty. */
struct scope {
	struct scope_sources *sources;
	const struct probe_set *set;
	const struct probe *probe;
	VEC(struct variable) variables;
	struct type_ref near; /* says whose enumerators are known; void for the kernel's */
	const char *unknown_names; /* why a parameter may have no name here; or NULL */
	const char *refusal; /* why no parameter can be read, under any name; or NULL */
	const char *prototype; /* of a function, as in C; or NULL */
};

/* Appends a copy, with strings of its own. */
int scope_add(struct scope *scope, struct variable variable);

/* The same, and a second copy as argN. The variable's name may be NULL. */
int scope_add_argument(struct scope *scope, unsigned int number, struct variable variable);

/* Adds the fields of a tracepoint, given as SYSTEM:NAME. Its record is the source. */
int scope_add_event(struct scope *scope, const char *event, bool at_end);

/* A formatted text that lives as long as the sources; or NULL with the error recorded. */
const char *scope_text(struct scope *scope, const char *fmt, ...) printf_like(2, 3);

/* Sets type to what a declaration such as "const struct file *" names, if the kernel has that. */
int scope_kernel_type(struct scope *scope, const char *declaration, struct type *type);

/* Fills in the names of a probe of any kind. sources, set and probe are set. */
int scope_describe(struct scope *scope);
int scope_of_kernel_function(struct scope *scope);
int scope_of_user_function(struct scope *scope);
int scope_of_event_pair(struct scope *scope);
int scope_of_block(struct scope *scope);
int scope_of_runqueue(struct scope *scope);
int scope_of_syscalls(struct scope *scope);
int scope_of_locks(struct scope *scope);

void scope_clear(struct scope *scope);
void scope_sources_clear(struct scope_sources *sources);
