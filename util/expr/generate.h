/*
 * Turns a plan into BPF functions. Each is called as
 *
 *	int evaluate(void *source, struct task_struct *task, struct group_id *group, void *block,
 *		     u32 site);
 *
 * and returns 0 if --if leaves the call out, or if its key cannot be read.
 */
#pragma once

#include "util/expr/code.h"
#include "util/expr/plan.h"

/* The sites, from this one up to the next entry's, that one probe's expressions are for. */
struct site_binding {
	uint32_t first_site;
	const struct binding *binding;
};

/*
 * One function for all the sites that a program serves, which are in ascending order. A kernel
 * function's source is a trampoline's array of arguments, or else registers.
 */
int generate(const struct plan *plan, const struct site_binding *sites, size_t count,
	     enum stage stage, bool in_trampoline, struct code *code);
