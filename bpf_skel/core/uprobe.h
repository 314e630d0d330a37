/*
 * What every program that the keeper attaches needs, such as to know which uprobe has fired.
 * Uprobes that share a trace event share its link, and so its cookie. That one only numbers their
 * batch, and their own cookies are in maps.
 */
#pragma once

#include "bpf_skel/core/scope.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct trace_uprobe {
	unsigned long offset;
};

/* What uprobe_task.vaddr points to while the handler of a trace event runs. */
struct uprobe_dispatch_data {
	struct trace_uprobe *tu;
};

#pragma clang attribute pop

/* The short cut: the cookie of the only uprobe at each offset in a page; else 0. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* UPROBE_PAGE_SIZE in a run with uprobes */
	__type(key, __u32);
	__type(value, __u64);
} page_cookies SEC(".maps");

/* The cookies of the others. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set for each run */
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, __u64);
} file_cookies SEC(".maps");

static __noinline __u64 cookie_by_file_offset(__u64 link_cookie)
{
	const struct uprobe_dispatch_data *firing =
		(void *)bpf_get_current_task_btf()->utask->vaddr;
	__u64 key = file_cookie_key(link_cookie, BPF_CORE_READ(firing, tu, offset));
	const __u64 *cookie = bpf_map_lookup_elem(&file_cookies, &key);

	return cookie ? *cookie : 0;
}

/* In place of bpf_get_attach_cookie(), for any program that the keeper attaches. */
shared_inline __u64 uprobe_cookie(struct pt_regs *ctx)
{
	__u64 link_cookie = bpf_get_attach_cookie(ctx);
	__u32 page_offset = PT_REGS_IP(ctx) % UPROBE_PAGE_SIZE;
	const __u64 *cookie;

	if (!(link_cookie & COOKIE_OF_BATCH))
		return link_cookie;
	cookie = bpf_map_lookup_elem(&page_cookies, &page_offset);
	return cookie && *cookie ? *cookie : cookie_by_file_offset(link_cookie);
}

/* Stays empty. See forbid_shared_stack(). */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} no_programs SEC(".maps");

/* The uprobes are being removed, and those that are left would pair calls wrongly. */
__u32 uprobes_ended;

/*
 * From about Linux 6.13 on, x86 gives a program with a large frame one stack per CPU, though a
 * uprobe's can be preempted by another run of itself. A tail call anywhere in it prevents that.
 */
shared_inline void forbid_shared_stack(void *ctx)
{
	if (!settings.cpus)
		bpf_tail_call(ctx, &no_programs, 0);
}

/* Set if the uprobes are only in the tasks that have inherited a perf event. */
bool uprobes_are_inherited;

/* The last watched process from which the kernel has taken its events; or 0. */
__u32 unfollowed_pid;

struct task_struct___perf {
	struct perf_event_context *perf_event_ctxp;
} __attribute__((preserve_access_index));

/* The kernel does that at an execve after which the task can't be dumped. */
SEC("?raw_tp/sched_process_exec")
int ptool_uprobe_exec(void *ctx)
{
	struct task_struct *current = bpf_get_current_task_btf();
	const struct task_struct___perf *task = (const void *)current;

	if (uprobes_are_inherited && bpf_core_field_exists(task->perf_event_ctxp) &&
	    !task->perf_event_ctxp && task_is_watched(current))
		unfollowed_pid = pid_of(current);
	return 0;
}
