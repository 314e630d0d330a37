/* What the call tracker's programs and the code that loads them agree on. */
#pragma once

#include "util/model/shared.h"

/*
 * A site is a place that calls are counted for: each copy of a kernel function, a user function, an
 * event pair or a BPF program. The sites of one function are consecutive.
 */
#define SITES_MAX 4096
#define TASKS_MAX 131072
#define TASK_IDS_MAX (1 << 22) /* the kernel's PID_MAX_LIMIT */
#define CPUS_MAX 8192
#define PAIR_NUMBERS 16

/*
 * Stands for bpf_session_is_return(), which ptool binds itself. libbpf would refuse one of the two
 * prototypes that it has had, and on a kernel without it would search the modules, as only root
 * may.
 */
#define CALL_SESSION_IS_RETURN 0x7fff0000

/* Stands for the first of a program's loaded constants. See macros.h. */
#define CONSTANT_MARK 0x70746f6f6c000000LL

/* The programs write to generation 0 or 1, while user space reads and clears the other. */
#define GENERATIONS 2
#define GENERATION_WAITING \
	2 /* calls are paired, so that their returns are known, but not counted */
#define GENERATION_STOPPED 3 /* the programs change nothing */

enum member_kind {
	MEMBER_PROCESS,
	MEMBER_THREAD,
	MEMBER_KINDS
};

/* Fixed before loading, so that the verifier removes what a run does not use. */
struct tracker_settings {
	struct linear_scale linear;
	__u64 slower_ns; /* --slower; else 0 */
	__u32 plain; /* one site, a dense tally for each CPU, and none of the options below */
	__u32 all_tasks; /* but for self; otherwise the members */
	__u32 self; /* ptool's pid, or an id that no task has */
	__u32 held_command; /* the pid of a command that has not called execve yet; or 0 */
	__u32 inherit;
	__u32 has_threads; /* some members are single threads */
	__u32 in_namespace; /* ids are those of ptool's pid namespace, not the global ones */
	__u32 processes_only; /* the members are processes, by their global ids */
	__u32 has_cpus;
	__u32 has_cgroup;
	__u32 grouping; /* an enum group_key */
	__u32 sites;
	__u32 cpus; /* one past the last possible CPU */
	__u32 sparse_bits; /* the sparse table has 2 to this power entries; 0 if there is none */
	__u32 slow_records; /* for each site and CPU */
	__u32 why;
	__u32 sends_slower; /* the calls past slower_ns are printed */
	__u32 preempts; /* the kernel can preempt its own code */
	/* Event pairs */
	__u32 pair_slots; /* that the pairs of one thread take in each task */
	__u32 has_keys; /* some pairs are keyed */
	__u32 has_keyed_stacks;
	__u32 has_subjects;
	/* BPF programs */
	__u32 counter_mask; /* the metrics that have perf events */
	__u32 on_cpu_only; /* a run that leaves the CPU is missed */
};

/*
 * The attach cookie of a site. A split site is a part that the compiler took out of a function, and
 * its calls continue those of the function's other sites.
 */
shared_inline __u64 site_cookie(__u64 site, __u64 first_sibling, __u64 siblings_if_split)
{
	return site | first_sibling << 16 | siblings_if_split << 32;
}

/* In the cookie of a link that serves a whole batch of uprobes, beside the batch's number. */
#define COOKIE_OF_BATCH (1ULL << 63)

/* An address and its offset in the file are alike up to the smallest size of a page. */
#define UPROBE_PAGE_SIZE 4096

shared_inline __u64 file_cookie_key(__u64 link_cookie, __u64 file_offset)
{
	return link_cookie << 40 | file_offset;
}

struct group_id {
	__u64 words[2]; /* a number, or a task name */
};

/*
 * Some probes have a series for each subject: each disk, system call or lock. Its number takes the
 * top bits of a group's id.
 */
#define SUBJECT_SHIFT 48
#define SUBJECT_OTHER 0 /* those that found no number */

/* The table of keyed calls. The first way of a key is one of 2 to the power KEYED_BITS. */
#define KEYED_BITS 16
#define KEYED_WAYS 16
#define KEYED_FIRST_SPARE ((1 << KEYED_BITS) + KEYED_WAYS)
#define KEYED_SPARES 64
#define KEYED_ENTRIES (KEYED_FIRST_SPARE + KEYED_SPARES)

/* A tally is a row of cells that count: first the outcomes, then the buckets, then linear rows. */
#define CHUNK_CELLS 16

enum cell {
	CELL_MISSED,
	CELL_NO_ENTRY, /* missed too: only its return was seen */
	CELL_NO_RETURN, /* missed too: only its entry was seen */
	CELL_TASK_ENDED, /* the task exited or called execve, with no return seen */
	CELL_UNFINISHED, /* it was open when the run stopped */
	CELL_FILTERED,
	CELL_SWITCHES, /* not calls: how often BPF programs left the CPU */
	CELL_FIRST_BUCKET = CHUNK_CELLS,
	CELL_FIRST_ROW = CELL_FIRST_BUCKET + BUCKET_COUNT,
};

/* Over the timed calls, whose number is the sum of the buckets. Zeroed is empty. */
struct call_sums {
	__u64 total_ns;
	__u64 max_ns;
	__u64 inverted_min_ns;
	__u64 counters[PROG_METRICS_MAX];
	__u64 unused; /* fills the cache line */
};

/* All the cells of a site. Its map leaves out the rows that a run does not have. */
struct dense_tally {
	struct call_sums sums;
	__u64 cells[CELL_FIRST_ROW + LINEAR_ROWS_MAX];
};

struct sparse_key {
	struct group_id group;
	union {
		struct {
			__u16 site;
			__u16 chunk;
			__u16 cpu;
			__u16 used; /* 1, so that the tag is not 0 */
		};
		__u64 tag; /* 0 while the entry is free */
	};
};

/* One chunk of the cells of a site, for one group and CPU. */
struct sparse_tally {
	struct sparse_key key;
	__u64 named_ns; /* when comm was read */
	char comm[COMM_SIZE];
	struct call_sums sums __attribute__((aligned(64)));
	__u64 cells[CHUNK_CELLS];
};

#define REMOVED_CGROUPS_MAX 8192
#define CGROUP_PATH_SIZE 512
