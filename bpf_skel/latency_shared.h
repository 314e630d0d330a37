/* What the latency programs and the engine that loads them agree on. */
#pragma once

#include "util/model/shared.h"

/*
 * A site is a place that calls are counted for: each copy of a kernel function, a user function, or
 * an event pair. The sites of a probe are consecutive.
 */
#define SITES_MAX 4096
#define KERNEL_DEPTH_MAX 28 /* timed kernel calls that one task can have open */
#define USER_FRAMES_MAX 65536 /* timed user calls that all tasks together can have open */
#define TASKS_MAX 131072
#define TASK_IDS_MAX (1 << 22) /* the kernel's PID_MAX_LIMIT */

/* The programs write to generation 0 or 1, while user space reads and clears the other. */
#define GENERATION_OFF 2

enum filter_scope {
	FILTER_ALL_BUT_SELF,
	FILTER_MEMBERS
};
enum member_kind {
	MEMBER_PROCESS,
	MEMBER_THREAD,
	MEMBER_KINDS
};
enum grouping {
	BY_NOTHING,
	BY_PID,
	BY_TID,
	BY_COMM,
	BY_CPU,
	BY_CGROUP
};

/* Fixed before loading, so that the verifier removes what a run does not use. */
struct latency_settings {
	struct linear_scale linear;
	__u32 scope;
	__u32 self; /* ptool's pid */
	__u32 inherit;
	__u32 has_threads; /* some members are single threads */
	__u32 in_namespace; /* ids are those of ptool's pid namespace, not the global ones */
	__u32 processes_only; /* the members are processes, by their global ids */
	__u32 has_cpus;
	__u32 has_cgroup;
	__u32 grouping;
	__u32 sparse;
	__u32 sites;
	__u32 pair_site;
	__u32 slowest;
	__u32 page_shift;
};

/* The attach cookie of a site. A kernel site whose calls continue those of its siblings is split.
 */
shared_inline __u64 site_cookie(__u64 site, __u64 first_sibling, __u64 siblings_if_split)
{
	return site | first_sibling << 16 | siblings_if_split << 32;
}

/* The roles of a uprobe, in its cookie beside the site. */
#define COOKIE_USER_ENTRY (1ULL << 48)
#define COOKIE_USER_RETURN (1ULL << 49)
#define COOKIE_USER_JUMP (1ULL << 50)
#define COOKIE_USER_CALL (1ULL << 51)
#define COOKIE_USER_RESUME (1ULL << 52)

/* Stands for the cookie in a template program, until a copy is made. */
#define COOKIE_PLACEHOLDER 0x7c00c1e57c00c1e5ULL

struct group_id {
	__u64 words[2]; /* a number, or a task name */
};

/* The number of timed calls is the sum of the buckets. Zeroed is empty. */
struct call_counts {
	__u64 began;
	__u64 total_ns;
	__u64 max_ns;
	__u64 inverted_min_ns;
	__u64 abandoned; /* of those that began: their return was not seen */
	__u64 unseen; /* not among those that began: their entry was not seen */
};

/* A per-CPU value must fit in 32 KB. The last bucket takes all calls of 52 days and more. */
#define DENSE_BUCKETS (47 * BUCKETS_PER_OCTAVE)

struct dense_tally {
	struct call_counts counts;
	__u64 buckets[DENSE_BUCKETS];
	__u64 rows[LINEAR_ROWS_MAX];
};

/* A sparse tally is a chunk of consecutive buckets, or of linear rows, or has only counts. */
#define CHUNK_SIZE 16
#define CHUNK_FIRST_ROWS (BUCKET_COUNT / CHUNK_SIZE)
#define CHUNK_COUNTS (CHUNK_FIRST_ROWS + LINEAR_ROWS_MAX / CHUNK_SIZE)

struct sparse_key {
	struct group_id group;
	__u16 site;
	__u16 chunk;
	__u32 cpu;
};

struct sparse_tally {
	struct call_counts counts;
	__u64 named_ns; /* when comm was read */
	char comm[COMM_SIZE];
	__u64 values[CHUNK_SIZE];
};

#define SLOWEST_MAX 100
#define SLOW_STACK_MAX 32

/* One CPU's slowest calls of a site: which of them is the fastest, and so the next to go. */
struct slow_ranking {
	__u64 floor_ns;
	__u64 victim;
	__u64 durations[SLOWEST_MAX];
};

/* A process can be gone when its stack is read, so a user frame is a place in a file. */
struct file_place {
	__u64 inode;
	__u64 offset;
};

struct slow_record {
	__u64 duration_ns; /* 0 while unused */
	__u64 time_ns;
	struct group_id group;
	char comm[COMM_SIZE];
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 frames;
	union {
		__u64 kernel[SLOW_STACK_MAX];
		struct file_place user[SLOW_STACK_MAX / 2];
	};
};

#define REMOVED_CGROUPS_MAX 8192
#define CGROUP_PATH_SIZE 512
