/*
 * The kernel skips a program that is already running on the CPU: one that was interrupted, or whose
 * task was preempted in it. If it skips the return of one call and then the entry of the next, the
 * two halves that are left look like one call. Only the kernel's own count of skips tells them
 * apart, so a call that this could have happened to is checked against it.
 */
#pragma once

#include "bpf_skel/core/task.h"

/* The kernel's count of the skips of a site's return program, on one CPU. */
struct skip_counter {
	__u64 address;
	__u64 seen;
	__u64 changed_ns; /* when it was first seen to have that value */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1); /* one for each site */
	__type(key, __u32);
	__type(value, struct skip_counter);
} skip_counters SEC(".maps");

/* Whether the probes of a task's own calls can be skipped. Set at first if the kernel preempts. */
bool tasks_are_skipped;

/* The kernel's mode can be switched during a run, and this is the first sign. */
shared_inline void skips_note_lone_half(const struct task_state *state, __u32 address)
{
	if (!tasks_are_skipped && on_task_stack(state, address))
		tasks_are_skipped = true;
}

struct skip_search {
	__u64 since_ns;
	__u32 site;
	__u32 found;
};

static long search_cpu(__u32 cpu, struct skip_search *search)
{
	struct skip_counter *counter =
		bpf_map_lookup_percpu_elem(&skip_counters, &search->site, cpu);
	__u64 skips;

	if (!counter)
		return 0;
	bpf_probe_read_kernel(&skips, sizeof(skips), (void *)counter->address);
	if (skips != counter->seen) {
		counter->changed_ns = bpf_ktime_get_ns();
		barrier();
		counter->seen = skips;
	}
	if (counter->changed_ns >= search->since_ns)
		search->found = true;
	return 0;
}

/* Whether a return of the site may have been skipped since the call began, where its task ran. */
__noinline int return_was_skipped(const struct call *call, __u32 migrations)
{
	struct skip_search search = {};

	if (!call)
		return false;
	search.since_ns = call->start_ns;
	search.site = call->site;
	if (migrations > 1) {
		bpf_loop(settings.cpus, search_cpu, &search, 0);
		return search.found;
	}
	if (migrations)
		search_cpu(call->cpu, &search);
	search_cpu(bpf_get_smp_processor_id(), &search);
	return search.found;
}

shared_inline __u32 switches_of(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

shared_inline void skips_note_start(const struct task_struct *current, struct call *call)
{
	call->switches = switches_of(current);
	call->migrations = current->se.nr_migrations;
	call->cpu = bpf_get_smp_processor_id();
}

/*
 * A task's probes are skipped for as long as it runs beside a task that was preempted in one. So
 * the halves of two calls have a context switch between them, unless they are in interrupts.
 */
shared_inline bool may_be_two_calls(const struct task_struct *current, const struct call *call,
				    bool in_interrupt)
{
	if (likely(!in_interrupt && switches_of(current) == call->switches))
		return false;
	if (!in_interrupt && !tasks_are_skipped)
		return false;
	return return_was_skipped(call, (__u32)current->se.nr_migrations - call->migrations);
}

/* The kernel's object behind one of the current task's file descriptors. */
shared_inline void *object_of(__u32 fd)
{
	struct file **files = BPF_CORE_READ(bpf_get_current_task_btf(), files, fdt, fd);
	struct file *file;

	bpf_probe_read_kernel(&file, sizeof(void *), files + fd);
	return BPF_CORE_READ(file, private_data);
}

struct skip_setup {
	__u64 distance; /* from a CPU's skip_counter to the kernel's counter for that CPU */
	__u32 site;
};

static long point_to_skips(__u32 cpu, struct skip_setup *setup)
{
	struct skip_counter *counter =
		bpf_map_lookup_percpu_elem(&skip_counters, &setup->site, cpu);

	/* Once a pointer is stored in a map, the verifier takes it for a number. */
	if (counter) {
		WRITE_ONCE(counter->address, (__u64)counter);
		counter->address = READ_ONCE(counter->address) + setup->distance;
	}
	return 0;
}

/*
 * Run by ptool for each site, with the descriptors of its return program and of skip_counters. Two
 * per-CPU variables are the same distance apart on every CPU.
 */
SEC("raw_tp")
int BPF_PROG(ptool_skips, __u32 site, __u32 program_fd, __u32 map_fd)
{
	struct bpf_prog *program = object_of(program_fd);
	struct bpf_array *map = object_of(map_fd);
	struct bpf_prog_stats *stats = BPF_CORE_READ(program, stats);
	void **elements = __builtin_preserve_access_index(&map->pptrs[0]);
	struct skip_setup setup = { .site = site };
	__u64 element;

	bpf_probe_read_kernel(&element, sizeof(element), elements + site);
	setup.distance = (__u64)stats + bpf_core_field_offset(stats->misses) - element;
	bpf_loop(settings.cpus, point_to_skips, &setup, 0);
	return 0;
}
