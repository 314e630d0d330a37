/*
 * Sends the places of --why to user space: where a task waited or ran, and who was to blame.
 *
 * A place costs thousands of instructions, so their rate is bounded. Past it, a stretch of time is
 * taken with a chance in proportion to its length, and stands for those that were left out. Long
 * waits, which make the tail, are then still all taken.
 */
#pragma once

#include "bpf_skel/core/ring.h"
#include "bpf_skel/core/user_stack_copy.h"

/*
 * Places are paid for in lanes, so that no flood crowds out the rest: one for samples, one for
 * interrupts, and the others for waits, by the function or system call that they are in.
 */
#define WAIT_LANES 32
#define LANE_OF_SAMPLES WAIT_LANES
#define LANE_OF_INTERRUPTS (WAIT_LANES + 1)

/* 250 places a second, after a burst of 256. Each 8 beyond that double the shortest sure one. */
#define PLACE_PRICE_NS 4000000ULL
#define PLACE_CREDIT_NS (256 * PLACE_PRICE_NS)
#define PLACE_DOUBLING_NS (8 * PLACE_PRICE_NS)
#define PLACE_DOUBLINGS_MAX 24
#define PLACE_SURE_NS 16384ULL

/* Until when the places that were sent have used up a lane's rate. A lost update does no harm. */
static __u64 places_paid_until_ns[LANE_OF_INTERRUPTS + 1] __attribute__((aligned(64)));

/* What was unread in the ring when the last user stack was sent. ptool clears it. */
__u64 place_ring_used;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1); /* set for each run */
} place_ring SEC(".maps");

shared_inline __u64 lane_of(const struct call *call)
{
	__u32 subject = settings.has_subjects ? call->group.words[1] >> SUBJECT_SHIFT : 0;

	/* Lane 0 is for the tasks that are in no counted call. */
	return 1 + (call->site + subject) % (WAIT_LANES - 1);
}

/* The lanes of waits that are in use share one rate. */
__noinline __u64 wait_place_price(__u64 now_ns)
{
	__u64 lanes = 0;

#pragma nounroll
	for (int lane = 0; lane < WAIT_LANES; lane++)
		lanes += (now_ns - READ_ONCE(places_paid_until_ns[lane])) >> 63;
	return (lanes ?: 1) * PLACE_PRICE_NS;
}

/* 0 if this stretch is left out. Else the time that it stands for, which is ns or more. */
shared_inline __u64 place_weight(__u64 lane, __u64 ns, __u64 now_ns)
{
	__u64 paid_until_ns = READ_ONCE(places_paid_until_ns[lane]);
	__u64 doublings = time_between(now_ns + PLACE_CREDIT_NS, paid_until_ns) / PLACE_DOUBLING_NS;
	__u64 sure_ns = PLACE_SURE_NS
			<< (doublings < PLACE_DOUBLINGS_MAX ? doublings : PLACE_DOUBLINGS_MAX);

	if (ns < sure_ns) {
		__u64 chance = now_ns * GOLDEN_RATIO_64 >> 24;

		if ((chance & (sure_ns - 1)) >= ns)
			return 0;
		ns = sure_ns;
	}
	places_paid_until_ns[lane] =
		now_ns + time_between(now_ns, paid_until_ns) +
		(lane < WAIT_LANES ? wait_place_price(now_ns) : PLACE_PRICE_NS);
	return ns;
}

shared_inline __u64 wait_weight(const struct task_clocks *clocks, __u64 ns, __u64 now_ns)
{
	return place_weight(clocks->lane % WAIT_LANES, ns, now_ns);
}

/* Room for a record, or NULL. The caller fills in the rest, and calls why_record_send(). */
shared_inline void *why_record_open(const struct task_state *state, enum why_record_type type,
				    __u64 size)
{
	struct why_header *header = ring_reserve(&place_ring, size);

	if (header)
		*header = (struct why_header){ state->address, type };
	return header;
}

/* ptool looks for records by itself. Waking it would be one more thing that happens in a call. */
shared_inline void why_record_send(void *record)
{
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

shared_inline struct user_position user_position_of(struct task_struct *task)
{
	const struct pt_regs *registers = (const void *)bpf_task_pt_regs(task);

	return (struct user_position){ PT_REGS_IP(registers), PT_REGS_SP(registers) };
}

/* The current task's user stack, in a record about the task of state. */
__noinline int send_user_stack(const struct task_state *state, __u32 type)
{
	struct {
		struct user_stack_record head;
		struct user_stack stack;
	} * record;

	if (!settings.why || !state || !memory_of(bpf_get_current_task_btf()))
		return 0;
	place_ring_used = bpf_ringbuf_query(&place_ring, BPF_RB_AVAIL_DATA);
	/* An eighth of the ring is kept for the small records, which matter more. */
	if (place_ring_used > PLACE_RING_BYTES / 8 * 7)
		return 0;
	record = why_record_open(state, type, sizeof(*record));
	if (!record)
		return 0;
	record->head.position = user_position_of(bpf_get_current_task_btf());
	user_stack_copy(&record->stack);
	why_record_send(record);
	return 0;
}

/* Only a task itself can read its user stack, so that is sent at its next chance. */
shared_inline void send_wanted_user_stack(struct task_state *state)
{
	struct user_position *wanted = &state->clocks.wanted_stack;
	struct user_position at;

	if (likely(!wanted->ip))
		return;
	at = user_position_of(bpf_get_current_task_btf());
	if (at.ip == wanted->ip && at.sp == wanted->sp)
		send_user_stack(state, WHY_USER_STACK);
	wanted->ip = 0;
}

__noinline int place_begin(struct place_record *place, struct task_state *state, __u32 cause,
			   __u64 now_ns)
{
	if (!settings.why || !place || !state)
		return 0;
	__builtin_memset(&place->ns, 0,
			 __builtin_offsetof(struct place_record, frames) -
				 __builtin_offsetof(struct place_record, ns));
	place->time_ns = now_ns;
	place->oldest_call_ns = oldest_call_start(state);
	place->cause = cause;
	state->clocks.placed_ns = now_ns;
	return 0;
}

/* A place with no stacks and nobody to blame yet; or NULL. It is sent with why_record_send(). */
shared_inline struct place_record *place_open(struct task_state *state, enum why_record_type type,
					      enum cause cause, __u64 now_ns)
{
	struct place_record *place = why_record_open(state, type, sizeof(*place));

	if (place)
		place_begin(place, state, cause, now_ns);
	return place;
}

shared_inline void place_set_time(struct place_record *place, __u64 ns, __u64 weight_ns)
{
	place->ns = weight_ns;
	place->sampled = weight_ns != ns;
}

/* size is what a helper that takes stacks has returned. */
shared_inline void place_set_frames(struct place_record *place, long size)
{
	if (size > 0)
		place->frame_count = (__u64)size / sizeof(*place->frames);
}

/* Takes the kernel stack of the current task. */
shared_inline void place_take_stack(struct place_record *place, void *ctx)
{
	place_set_frames(place, bpf_get_stack(ctx, place->frames, sizeof(place->frames), 0));
}

/* Has the task send its user stack at its next chance. Returns where it is, for its places. */
shared_inline struct user_position want_user_stack(struct task_state *state,
						   struct task_struct *task)
{
	if (memory_of(task))
		state->clocks.wanted_stack = user_position_of(task);
	return state->clocks.wanted_stack;
}

__noinline int describe_task(struct actor *actor, __u32 role, __u64 address)
{
	struct task_struct *task = (struct task_struct *)address;

	if (!settings.why || !actor)
		return 0;
	actor->role = role;
	read_task_ids(task, &actor->pid, &actor->tid);
	bpf_core_read_str(actor->name, COMM_SIZE, &task->comm);
	return 0;
}

/* Tells user space that a call with places has been timed, and in which series and bucket. */
__noinline int send_call(struct task_state *state, const struct call *call, __u32 generation,
			 __u64 ns)
{
	struct call_record *record;

	if (!settings.why || !state || !call)
		return 0;
	send_wanted_user_stack(state);
	record = why_record_open(state, WHY_CALL, sizeof(*record));
	if (!record)
		return 0;
	record->start_ns = call->start_ns;
	record->duration_ns = ns;
	record->group = call->group;
	record->site = call->site;
	record->generation = generation;
	record->is_outermost = oldest_call_start(state) >= call->start_ns;
	why_record_send(record);
	return 0;
}
