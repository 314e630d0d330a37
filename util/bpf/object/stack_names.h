/*
 * Names for the stacks that the tracker's programs take: kernel addresses, and copies of user
 * stacks. A stack must be named within PROCESSES_MEMORY_NS, some seconds, of being taken.
 */
#pragma once

#include "bpf_skel/core/user_stack.h"
#include "util/bpf/object/config.h"
#include "util/model/frames.h"

/* A function's call of its trampoline lies within so many bytes of its start. */
#ifdef __x86_64__
#define PATCH_SITE_END 9
#else
#define PATCH_SITE_END 12
#endif

struct object;
struct stack_names;

/* Whose stacks there will be. */
enum stack_needs {
	STACKS_USER = 1, /* of the watched tasks */
	STACKS_ANY_USER = 2, /* of every task on the machine */
	STACKS_KERNEL = 4, /* without this, the kernel's symbols are read when a stack needs them */
	STACKS_PRESENT = 8, /* of living threads, named at once */
};

/* Call it after the programs are attached, and before measuring. object must outlive the names. */
int stack_names_create(const struct object *object, unsigned int needs, struct stack_names **names);
void stack_names_destroy(struct stack_names *names);

/* Follows modules and processes. Poll soon after the descriptor is readable, and each second. */
int stack_names_fd(const struct stack_names *names);
int stack_names_poll(struct stack_names *names);

/* Appends the functions of these return addresses, but not the frames of BPF and its probes. */
int stack_names_kernel(struct stack_names *names, const __u64 *addresses, size_t count,
		       uint64_t time_ns, frame_list *frames);

/* Unwinds the copy, and appends its functions. The first is the one that the task was in. */
int stack_names_user(struct stack_names *names, const struct user_stack *stack, frame_list *frames);

/* The same for a copy from a function's entry or return. That function is left out. */
int stack_names_user_callers(struct stack_names *names, const struct user_stack *stack,
			     frame_list *frames);

/* The malloc'ed name of the function at one user address; NULL if memory ran out. */
char *stack_names_user_address(struct stack_names *names, pid_t pid, uint64_t time_ns,
			       uint64_t address);
