/*
 * What the programs of --why and user space agree on. Causes are summed in the kernel. Places are
 * sent through a ring buffer, at a bounded rate, and user space names them and adds them up.
 */
#pragma once

#include "bpf_skel/core/lock_identity.h"
#include "bpf_skel/core/shared.h"
#include "util/model/cause.h"

/*
 * The causes of a bucket's calls are one more chunk of cells in the sparse table. Calls that are
 * past --slower have a second set of chunks.
 */
#define CHUNK_FIRST_CAUSES 512
#define CHUNK_FIRST_SLOWER_CAUSES (CHUNK_FIRST_CAUSES + BUCKET_COUNT)

_Static_assert((CELL_FIRST_ROW + LINEAR_ROWS_MAX) / CHUNK_CELLS < CHUNK_FIRST_CAUSES,
	       "the causes come after a tally's other cells");

/* The cells of such a chunk, after one for each cause. */
#define CAUSE_CELL_FAULTS CAUSES
#define CAUSE_CELL_CALLS (CAUSES + 1)

/* Not a round number, so that the samples do not keep step with a periodic task. */
#define SAMPLE_PERIOD_NS 1999993

#define PLACE_RING_BYTES (16U << 20)
#define PLACE_FRAMES_MAX 48
#define INTERRUPT_NAME_SIZE 32
#define LIMIT_LEVELS_MAX 10
#define LIMIT_NAME_SIZE 128

enum actor_role {
	ACTOR_NONE,
	ACTOR_WAKER,
	ACTOR_LOCK_HOLDER,
	ACTOR_CPU_HOLDER,
	ACTOR_HARD_INTERRUPT,
	ACTOR_SOFT_INTERRUPT,
};

/* Who is to blame for some time: a task or an interrupt. */
struct actor {
	__u32 role; /* an enum actor_role */
	__u32 pid;
	__u32 tid;
	__u32 unused;
	char name[INTERRUPT_NAME_SIZE];
};

/* The wait that an open call is in. */
struct present_wait {
	__u64 seen_ns;
	__u64 ns; /* until then; 0 if there is none */
	__u64 cause;
	struct lock_identity lock;
	struct actor by;
};

/* Where a task entered the kernel. Its user stack stays as it is until it leaves there. */
struct user_position {
	__u64 ip;
	__u64 sp;
};

enum why_record_type {
	WHY_WAKER, /* a place_record with the waker's stack; the wait that it ended comes later */
	WHY_WAKER_USER_STACK, /* a user_stack_record, for the last WHY_WAKER */
	WHY_LIMIT, /* a limit_record, for the next place of CAUSE_THROTTLED */
	WHY_PLACE, /* a place_record */
	WHY_USER_STACK, /* a user_stack_record, for the earlier places at its position */
	WHY_CALL, /* a call_record: the places since the call began are the call's */
};

/* Begins every record. */
struct why_header {
	__u64 task; /* whose time it is about */
	__u64 type; /* an enum why_record_type */
};

struct place_record {
	struct why_header header;
	__u64 time_ns; /* at its end */
	__u64 oldest_call_ns; /* when the task's outermost open call began */
	__u64 ns; /* or its weight, if it is sampled */
	__u16 cause;
	__u8 sampled;
	__u8 was_woken; /* the last WHY_WAKER ended it */
	__u32 frame_count;
	struct user_position position; /* zeros if no user stack will follow */
	struct lock_identity lock;
	struct actor by;
	__u64 frames[PLACE_FRAMES_MAX];
};

/* A struct user_stack follows it. */
struct user_stack_record {
	struct why_header header;
	struct user_position position;
};

/* The cgroup that has the CPU limit, and its ancestors but for the root. */
struct limit_record {
	struct why_header header;
	__u64 levels;
	char names[LIMIT_LEVELS_MAX][LIMIT_NAME_SIZE];
};

struct call_record {
	struct why_header header;
	__u64 start_ns;
	__u64 duration_ns;
	struct group_id group;
	__u32 site;
	__u16 generation;
	__u16 is_outermost;
};
