/* Which tasks and calls a run counts, and the group that a call belongs to. */
#pragma once

#include <asm/unistd.h>

#include "bpf_skel/core/kernel_types.h"

const volatile struct tracker_settings settings = {};
const volatile __u64 counted_cpus[CPUS_MAX / 64] = {};

/* Set by ptool_pid_ns. */
__u32 namespace_level;
__u64 namespace_address;

/* ptool's process that holds the uprobes sets this to its pid, and is not watched. */
__u32 keeper_pid;

/* A bitmap over task ids for each enum member_kind. */
__u64 members[MEMBER_KINDS][TASK_IDS_MAX / 64];

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} counted_cgroup SEC(".maps");

shared_inline struct upid *id_at_level(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* 0 for a task that ptool's namespace does not see. */
shared_inline __u32 id_in_namespace(struct pid *pid)
{
	struct upid *id = id_at_level(pid, namespace_level);

	if (BPF_CORE_READ(pid, level) < namespace_level ||
	    (__u64)BPF_CORE_READ(id, ns) != namespace_address)
		return 0;
	return BPF_CORE_READ(id, nr);
}

shared_inline __u32 pid_of(struct task_struct *task)
{
	if (settings.in_namespace)
		return id_in_namespace(BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]));
	return task->tgid;
}

shared_inline __u32 tid_of(struct task_struct *task)
{
	if (settings.in_namespace)
		return id_in_namespace(BPF_CORE_READ(task, thread_pid));
	return task->pid;
}

/* Both, for a task that is known only by its address, and so cannot be read directly. */
shared_inline void read_task_ids(struct task_struct *task, __u32 *pid, __u32 *tid)
{
	if (settings.in_namespace) {
		*pid = pid_of(task);
		*tid = tid_of(task);
	} else {
		*pid = BPF_CORE_READ(task, tgid);
		*tid = BPF_CORE_READ(task, pid);
	}
}

shared_inline __u64 *member_word(enum member_kind kind, __u32 id)
{
	return &members[kind][id % TASK_IDS_MAX / 64];
}

shared_inline bool is_member(enum member_kind kind, __u32 id)
{
	return *member_word(kind, id) >> id % 64 & 1;
}

shared_inline void set_member(enum member_kind kind, __u32 id, bool member)
{
	__u64 *word = member_word(kind, id), bit = 1ULL << id % 64;

	if (!id || !!(*word & bit) == member)
		return;
	if (member)
		__sync_fetch_and_or(word, bit);
	else
		__sync_fetch_and_and(word, ~bit);
}

shared_inline bool is_ptool(__u32 pid)
{
	return pid == settings.self || (keeper_pid && pid == keeper_pid);
}

shared_inline bool task_is_watched(struct task_struct *task)
{
	/* The usual case, in which every other task on the machine pays for each instruction. */
	if (likely(settings.processes_only))
		return is_member(MEMBER_PROCESS, task->tgid);
	if (settings.all_tasks)
		return !is_ptool(pid_of(task));
	return is_member(MEMBER_PROCESS, pid_of(task)) ||
	       (settings.has_threads && is_member(MEMBER_THREAD, tid_of(task)));
}

shared_inline bool is_command_before_exec(struct task_struct *task)
{
	return settings.held_command && task->self_exec_id == task->parent_exec_id &&
	       tid_of(task) == settings.held_command;
}

/* Until its execve the command runs ptool's code, which waits for the start. */
static __noinline bool is_held_command(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *user;

	if (!is_command_before_exec(task))
		return false;
	user = (const void *)bpf_task_pt_regs(task);
#ifdef __TARGET_ARCH_x86
	return user->orig_rax != __NR_execve;
#else
	return ((const struct user_pt_regs *)user)->regs[8] != __NR_execve;
#endif
}

shared_inline bool cpu_counts(__u32 cpu)
{
	return counted_cpus[cpu % CPUS_MAX / 64] >> cpu % 64 & 1;
}

/* What can change from one call of a watched task to the next. */
shared_inline bool cpu_and_cgroup_count(void)
{
	if (settings.has_cpus && !cpu_counts(bpf_get_smp_processor_id()))
		return false;
	return !settings.has_cgroup || bpf_current_task_under_cgroup(&counted_cgroup, 0) == 1;
}

/* A built-in that is a number. */
shared_inline __u64 task_number(struct task_struct *task, enum group_key key)
{
	if (key == GROUP_PID)
		return pid_of(task);
	if (key == GROUP_TID)
		return tid_of(task);
	if (key == GROUP_CPU)
		return bpf_get_smp_processor_id();
	return key == GROUP_CGROUP ? bpf_get_current_cgroup_id() : 0;
}

/* Reads the group if --by is one built-in. Generated code fills in any other. */
shared_inline void read_group(struct task_struct *current, struct group_id *group)
{
	*group = (struct group_id){};
	if (settings.grouping == GROUP_NONE || settings.grouping == GROUP_EXPRESSION)
		return;
	if (settings.grouping == GROUP_COMM)
		bpf_get_current_comm(group, sizeof(*group));
	else
		group->words[0] = task_number(current, settings.grouping);
}

/* Run once by ptool itself: user space can't see how deep its own namespace is. */
SEC("?raw_tp")
int ptool_pid_ns(void *ctx)
{
	struct pid *pid = BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid);

	namespace_level = BPF_CORE_READ(pid, level);
	namespace_address = (__u64)BPF_CORE_READ(id_at_level(pid, namespace_level), ns);
	return 0;
}
