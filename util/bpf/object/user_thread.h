/* Prepares a copy of a user stack for the unwinder. */
#pragma once

#include "bpf_skel/core/user_stack.h"
#include "util/symbols/unwind.h"

/* Undoes the uretprobes in the copy, and describes it. The thread points into the copy. */
void user_thread_read(struct user_stack *stack, struct unwind_thread *thread);

/* False if the copy shows that a call which began with this stack pointer has been left. */
bool user_thread_may_return(const struct user_stack *stack, uint64_t entry_sp, uint64_t address);
