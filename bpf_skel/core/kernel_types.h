/* The few kernel types that the BPF programs read. libbpf finds their fields when it loads them. */
#pragma once

#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "util/model/shared.h"

/* libbpf has these from 1.6 on. */
#ifndef likely
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#endif

/* For what an interrupt, another task or user space can change meanwhile. */
#define READ_ONCE(x) (*(const volatile __typeof__(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile __typeof__(x) *)&(x) = (value))

/*
 * Has the verifier forget a number's range. It follows each way to a number that becomes an offset
 * on its own, through all the code after it. On these CPUs the conversion takes no instruction.
 */
#define verifier_forget(x) asm volatile("%0 = le64 %0" : "+r"(x))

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

struct super_block {
	__u32 s_dev;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_pgoff;
	struct file *vm_file;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup {
	struct kernfs_node *kn;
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
	int show_value;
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
