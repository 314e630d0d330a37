/*
 * The few kernel types that the BPF programs read. libbpf finds their fields when it loads them. A
 * file that alone reads more fields of one declares them as NAME___SUFFIX, which is the same type.
 */
#pragma once

#include "bpf_skel/core/macros.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

enum pid_type {
	PIDTYPE_PID,
	PIDTYPE_TGID
};

struct signal_struct {
	struct pid *pids[PIDTYPE_TGID + 1];
};

struct thread_info {
	unsigned long flags;
	__u32 status; /* x86 */
	__u32 cpu;
};

struct sched_entity {
	__u64 nr_migrations;
};

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct mm_struct {
	struct uprobes_state uprobes_state;
};

struct return_instance {
	unsigned long stack;
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	unsigned long vaddr;
	struct return_instance *return_instances;
};

struct task_struct {
	struct thread_info thread_info;
	void *stack;
	struct sched_entity se;
	int exit_state;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long nvcsw;
	unsigned long nivcsw;
	char comm[COMM_SIZE];
	struct mm_struct *mm;
	struct uprobe_task *utask;
	struct files_struct *files;
	struct signal_struct *signal;
	struct css_set *cgroups;
	__u64 parent_exec_id;
	__u64 self_exec_id;
	int curr_ret_depth;
	struct {
		int counter;
	} trace_overrun;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct inode {
	unsigned long i_ino;
};

struct file {
	void *private_data;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self; /* comes first */
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct bpf_prog_stats {
	struct {
		long counter;
	} misses;
};

struct bpf_prog {
	struct bpf_prog_stats *stats;
};

struct bpf_array {
	void *pptrs[1];
};

struct syscall_metadata {
	int syscall_nr;
};

struct trace_event_call {
	void *data;
};

struct perf_event {
	struct trace_event_call *tp_event;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct kallsym_iter {
	unsigned long value;
	char name[1];
};

struct dyn_ftrace {
	unsigned long ip;
};

struct ftrace_page {
	struct ftrace_page *next;
	struct dyn_ftrace *records;
	int index;
};

#pragma clang attribute pop

/*
 * The address of a task's mm_struct; 0 for a kernel thread. For each pointer that a program reads
 * directly, the verifier searches all of the kernel's types, and that slows the start.
 */
shared_inline __u64 memory_of(const struct task_struct *task)
{
	return (__u64)BPF_CORE_READ(task, mm);
}
