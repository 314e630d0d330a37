/*
 * The expressions of a run, bound to each of its probes: what is to be evaluated there, and where
 * in a call's group and block of values the results lie.
 */
#pragma once

#include "util/expr/op.h"
#include "util/expr/slots.h"
#include "util/symbols/symtab.h"

/* A term of --by or --show. */
struct term {
	const char *name;
	struct op *op;
	uint32_t offset; /* of its slot; or in the group's id, if that is packed */
};

typedef VEC(struct term) term_list;

/* The expressions for one probe. */
struct binding {
	struct scope scope;
	op_list ops; /* all of them, which it owns */
	struct op *filter; /* or NULL */
	term_list by;
	term_list show;
	struct op *keys[2]; /* of --key, at the beginning and at the end; or NULL */
	struct expr *typed_keys[2];
	uint32_t path_room; /* the offset of a struct path_room, if it has paths */
};

struct glob {
	const char *pattern;
	struct glob_table table;
};

struct plan {
	const struct expr_request *request;
	VEC(struct binding) bindings; /* in the order of the probes */
	VEC(struct glob) globs;
	struct scope_sources sources;
	struct symtab *symbols; /* the kernel's, if the expressions need them; or NULL */
	/* A built-in if that is all of --by, since the programs read one without generated code. */
	enum group_key grouping;
	enum group_key task_ids; /* GROUP_TID or GROUP_PID if that is a term of --by */
	bool names_cgroups;
	bool compares_cgroups;
	bool names_user_symbols;
	/* Whether any probe has code to run when a call begins, and when it ends. */
	bool at_entry;
	bool at_end;
	bool has_keys;
	bool keys_have_texts; /* so they need a block while they are evaluated */
	/* Of a block of values, in bytes. Each part includes the ones before it. */
	uint32_t group_size; /* the slots of --by; 0 if a group is packed in its id */
	uint32_t kept_size; /* the slots of --show; 0 if there are none */
	uint32_t size;
};

/*
 * A probe that a glob matched and the expressions don't fit is moved to the set's skipped, and so
 * is a clone whose parameters they would read. request and set must outlive the plan, which
 * is NULL for a run without expressions.
 */
int plan_create(const struct expr_request *request, struct probe_set *set, struct plan **plan);
void plan_destroy(struct plan *plan);
DEFINE_GUARD(plan_destroy, struct plan *)

/* Binds the next probe, whose scope is described already. The plan takes that over. */
int plan_add(struct plan *plan, struct scope *scope);

/* Places the values, once all the probes are bound. */
int plan_lay_out(struct plan *plan);

/* Whether that end of the probe's calls has its source read. plan may be NULL. */
bool plan_reads_source(const struct plan *plan, const struct probe *probe, bool at_end);

/* The index of a pattern, which must outlive the plan; or a negative errno. */
int plan_add_glob(struct plan *plan, const char *pattern);
int plan_need_symbols(struct plan *plan);

/* The kernel also lists per-CPU variables, by their offsets from 0. */
static inline bool symbol_is_in_memory(const struct symbol *symbol)
{
	return (int64_t)symbol->address < 0;
}
