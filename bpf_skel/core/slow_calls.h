/* What becomes of a call that --slowest or --slower wants: its record, and a message to ptool. */
#pragma once

#include "bpf_skel/core/keyed_stacks.h"
#include "bpf_skel/core/ring.h"
#include "bpf_skel/core/slowest.h"
#include "bpf_skel/core/values.h"
#include "util/model/pair_records.h"

/*
 * Durations fall into classes, each four times as long as the last. Every class has a budget of its
 * own, so that a flood of calls just past --slower does not hide the few that are far slower.
 */
#define DURATION_CLASSES 32
#define SLOWER_PER_SECOND 100
#define SLOWER_BURST 500
#define SLOWER_SPACING_NS (1000000000ULL / SLOWER_PER_SECOND)

#define SLOW_MESSAGE_BYTES                                 \
	(__builtin_offsetof(struct slow_message, record) + \
	 slow_record_bytes(value_settings.kept_size))

/* For each class, when the calls sent so far will have been paid for. */
__u64 slower_paid_ns[DURATION_CLASSES];

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} slow_messages SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct thinned_count);
} thinned_counts SEC(".maps");

shared_inline void count_thinned(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct thinned_count *count = bpf_map_lookup_elem(&thinned_counts, &cpu);

	if (count)
		__sync_fetch_and_add(&count->calls, 1);
}

/* Whether a call past --slower is within its budget. Two CPUs can both get the last of it. */
__noinline int slower_admit(__u64 ns, __u64 now_ns)
{
	__u64 class = 0, paid_ns;

	if (!settings.sends_slower)
		return false;
#pragma nounroll
	for (; class < DURATION_CLASSES - 1 && ns / 4 >= settings.slower_ns; ns /= 4)
		class ++;
	paid_ns = READ_ONCE(slower_paid_ns[class]);
	if (paid_ns >= now_ns + SLOWER_BURST * SLOWER_SPACING_NS) {
		count_thinned();
		return false;
	}
	WRITE_ONCE(slower_paid_ns[class],
		   (paid_ns > now_ns ? paid_ns : now_ns) + SLOWER_SPACING_NS);
	return true;
}

/* What any record says of its call. The task, the stack and the duration are left to the caller. */
shared_inline void slow_record_begin(struct slow_record *record, const struct call *call)
{
	record->time_ns = call->start_ns;
	record->group = call->group;
	record->site = call->site;
	record->cpu = call->cpu;
	record->return_address = 0;
	record->return_slot = 0;
	record->kernel.count = 0;
	values_copy(call, record + 1);
}

shared_inline void slow_task_of_owner(struct slow_task *into, const struct call_owner *owner)
{
	into->pid = owner->pid;
	into->tid = owner->tid;
	__builtin_memcpy(into->comm, owner->comm, COMM_SIZE);
}

/* A call that has just ended. */
struct ended_call {
	void *ctx;
	const struct call *call;
	const struct call_owner *owner; /* of a keyed call; else NULL */
	__u64 ns;
	__u32 generation;
	bool in_user_code;
	struct task_struct *resuming; /* the task whose wait for a CPU it was; or NULL */
};

shared_inline void slow_record_fill(struct slow_record *record, const struct ended_call *ended)
{
	struct task_struct *current = bpf_get_current_task_btf();

	slow_record_begin(record, ended->call);
	if (ended->owner) {
		slow_task_of_owner(&record->task, ended->owner);
	} else {
		record->task.pid = pid_of(current);
		record->task.tid = tid_of(current);
		bpf_get_current_comm(record->task.comm, COMM_SIZE);
	}
	if (settings.why)
		record->account = ended->call->account;
	if (ended->resuming)
		record_waiting_callers(ended->resuming, &record->kernel);
	else if (ended->owner)
		copy_keyed_callers(ended->owner->entry, &record->kernel);
	else if (ended->in_user_code)
		record->return_address = ended->call->user.return_address;
	else
		record_kernel_callers(ended->ctx, &record->kernel);
	/* This releases a record of a list. */
	barrier();
	record->duration_ns = ended->ns;
}

shared_inline void send_slow_call(const struct ended_call *ended, __u32 uses)
{
	struct slow_message *message = ring_reserve(&slow_messages, SLOW_MESSAGE_BYTES);

	if (!message) {
		if (settings.sends_slower && (uses & FOR_SLOWER))
			count_thinned();
		return;
	}
	message->uses = uses;
	message->generation = ended->generation;
	message->is_in_caller = ended->in_user_code && PT_REGS_IP((struct pt_regs *)ended->ctx) ==
							       ended->call->user.return_address;
	slow_record_fill(&message->record, ended);
	message->user.size = 0;
	if (!ended->owner)
		user_stack_copy(&message->user);
	else if (!ended->resuming)
		copy_keyed_user_stack(ended->owner->entry, &message->user);
	bpf_ringbuf_submit(message, 0);
}

/* A call that is not slow costs a comparison for each of the two options. */
shared_inline void keep_if_slow(const struct ended_call *ended)
{
	const struct call *call = ended->call;
	struct slow_record *record = NULL;
	__u32 uses = 0;

	if (settings.slow_records)
		record = slow_record_claim(ended->generation, call->site, ended->ns);
	if (unlikely(record)) {
		slow_record_fill(record, ended);
		uses = FOR_SLOWEST;
	}
	if (settings.sends_slower && unlikely(ended->ns >= settings.slower_ns) &&
	    ended->generation < GENERATIONS && slower_admit(ended->ns, call->start_ns + ended->ns))
		uses |= FOR_SLOWER;
	if (unlikely(uses))
		send_slow_call(ended, uses);
}
