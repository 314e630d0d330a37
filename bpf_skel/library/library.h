/*
 * The functions that generated code calls: enum library_function in util/expr/code.h. No program is
 * loaded with more of them than it needs.
 */
#pragma once

#include "bpf_skel/library/cgroup.h"

/* Keeps a static function's parameters as they are written. */
#define linked_later static __noinline __attribute__((used))

/* A function's call of its trampoline ends within so many bytes of its start. */
#define PATCH_SITE_SIZE 16

/* On arm64, two saved registers and perhaps a word of padding come before a trampoline's frame. */
#define FRAME_WORD_MIN 2
#define FRAME_WORD_MAX 3

/* It stands for a generated function, which takes its type and its line from this. */
linked_later long expr_evaluate(__u64 source, __u64 task, __u64 group, __u64 slots, __u64 site)
{
	return source + task + group + slots + site;
}

/* For comm, its address. */
linked_later __u64 expr_task(struct task_struct *task, __u64 key)
{
	return key == GROUP_COMM ? (__u64)task->comm : task_number(task, key);
}

shared_inline __u64 kernel_word(const __u64 *address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

/*
 * The return address of the function that an fexit program is on; or 0. A trampoline keeps the
 * number of arguments below them. Above them come the result, and then the trampoline's frame.
 */
__noinline __u64 expr_caller(__u64 arguments, __u64 function)
{
	const __u64 *words = (const __u64 *)arguments;
	const __u64 *above = words + (__u8)kernel_word(words - 1) + 1;

#ifdef __TARGET_ARCH_x86
	/* Newer kernels jump to the trampoline, and so push no address within the function. */
	__u64 first = kernel_word(above + 1);

	return first - function <= PATCH_SITE_SIZE ? kernel_word(above + 2) : first;
#else
	/* The frame has two records of two words. The first leads back into the function. */
#pragma nounroll
	for (int i = FRAME_WORD_MIN; i <= FRAME_WORD_MAX; i++) {
		if (kernel_word(above + i + 1) - function <= PATCH_SITE_SIZE)
			return kernel_word(above + i + 3);
	}
	return 0;
#endif
}

/* Never loaded. libbpf relocates only the functions that some program calls. */
SEC("?deferred")
int ptool_library(__u64 *any)
{
	void *pointer = (void *)any[0];

	return expr_evaluate(any[0], any[1], any[2], any[3], any[4]) + expr_task(pointer, any[1]) +
	       expr_string(pointer, any[1], any[2], any[3]) +
	       expr_path(pointer, pointer, any[1], any[2]) + expr_match(pointer, any[1]) +
	       expr_hash_number(pointer, pointer) + expr_hash_text(pointer, pointer) +
	       expr_caller(any[0], any[1]) + expr_cgroup(pointer, pointer);
}
