/* A copy of the top of a task's user stack, as the programs make it and user space reads it. */
#pragma once

#include <linux/types.h>

/* Whole pages are copied, starting with the one that the stack pointer is in. */
#define USER_STACK_PAGE 4096
#define USER_STACK_PAGES 4

/* Enough for x86's struct pt_regs and arm64's struct user_pt_regs. */
#define USER_STACK_REGISTERS 34
#define USER_STACK_URETPROBES 16

/* Another tracer's uretprobe has put the kernel's trampoline in place of a return address. */
struct replaced_return {
	__u64 sp; /* at the function's entry */
	__u64 address; /* the true one */
};

struct user_stack {
	__u64 time_ns; /* when it was copied, on CLOCK_MONOTONIC */
	__u32 pid; /* in ptool's namespace */
	__u32 size; /* of the bytes that were copied; 0 if the task has no user stack */
	__u64 start; /* the address of the first byte */
	__u64 registers[USER_STACK_REGISTERS];
	__u64 stepped; /* in place of the program counter, while a uprobe steps over it; or 0 */
	__u64 trampoline;
	__u64 replaced_count;
	struct replaced_return replaced[USER_STACK_URETPROBES]; /* innermost first */
	__u8 bytes[USER_STACK_PAGES * USER_STACK_PAGE]; /* an absent page is zeros */
};
