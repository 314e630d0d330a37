/* Names for the kernel's locks. */
#pragma once

#include "bpf_skel/core/lock_identity.h"
#include "util/model/frames.h"
#include "util/symbols/symtab.h"

/* Zeroed is empty. The kernel's variables are read for the first name. */
struct lock_names {
	struct symtab *variables;
};

/*
 * A malloc'ed name: that of the variable that holds the lock, or else its kind and who asked for
 * it, as in "mutex in pipe_read". stack is the kernel stack of the task that waits.
 */
int lock_name(struct lock_names *names, struct lock_identity lock, const frame_list *stack,
	      char **name);

void lock_names_clear(struct lock_names *names);
