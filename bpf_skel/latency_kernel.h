/*
 * Pairs the entries and returns of kernel functions, by their place on the task's stack.
 *
 * The kernel skips a program that is already running on the CPU, so a call that interrupts a probe
 * can show only its entry or only its return. Either half alone counts as one missed call.
 */
#pragma once

#include "bpf_skel/latency_slowest.h"

#define STALE_FRAMES_MAX 4 /* closed by one probe; the next one closes the rest */
#define STACK_BITS 14 /* a kernel stack has at least this many bytes */

#define BUSY_ENTERING(site) (2 * (site) + 1)
#define BUSY_RETURNING(site) (2 * (site) + 2)

/*
 * The stacks on which a call was ever counted. It is the cheapest hint there is that a return needs
 * the time, so the clock is read before anything else, and yet not for the tasks that are left out.
 */
__u8 counted_stacks[1 << (32 - STACK_BITS)];

shared_inline __u8 *stack_mark(__u32 address)
{
	return &counted_stacks[address >> STACK_BITS];
}

/* 0 if no call can be returning here. */
shared_inline __u64 return_time(__u32 address)
{
	__u64 now = *stack_mark(address), mark = now;

	/* Hides that now is 0 otherwise, which saves the instruction that would set it. */
	barrier_var(mark);
	if (likely(mark))
		now = bpf_ktime_get_ns();
	return now;
}

shared_inline __u32 site_of(struct counting how, __u64 cookie)
{
	return how.plain ? 0 : (__u16)cookie;
}

/* Keeps the compiler from moving accesses of the slot across the store. */
shared_inline void set_busy(struct task_slot *slot, __u32 busy)
{
	barrier();
	slot->busy = busy;
	barrier();
}

/* NULL if there is no such frame, which depth -1 is not either. */
shared_inline struct frame *frame_at(struct task_slot *slot, __u64 depth)
{
	/* The verifier wants the very register that was checked to be used, and only afterwards. */
	barrier_var(depth);
	if (unlikely(depth >= KERNEL_DEPTH_MAX))
		return NULL;
	barrier_var(depth);
	return &slot->frames[depth];
}

shared_inline bool on_task_stack(const struct task_slot *slot, __u32 address)
{
	return address - slot->stack_low < slot->stack_high - slot->stack_low;
}

/* Whether the call must be over, now that the task runs at this address. */
shared_inline bool is_stale(const struct task_slot *slot, const struct frame *call, __u32 address,
			    __u32 site, bool entering)
{
	bool here = on_task_stack(slot, address);

	if (here != on_task_stack(slot, call->address))
		return here;
	/* Under kprobes, a function shares its address with one that it ends by jumping to. */
	if (call->address == address)
		return entering == (call->site == site);
	return address - call->address < 1U << STACK_BITS;
}

shared_inline void close_stale_frames(struct counting how, __u32 address, __u32 site, bool entering)
{
	volatile __u32 *depth = &how.slot->depth;

#pragma nounroll
	for (int i = 0; i < STALE_FRAMES_MAX; i++) {
		const struct frame *top = frame_at(how.slot, *depth - 1ULL);

		if (!top || !is_stale(how.slot, top, address, site, entering))
			break;
		count_abandoned(how, top);
		*depth -= 1;
	}
}

/* The compiler splits some functions in two. The second part is the same call. */
shared_inline bool continues_call(struct counting how, __u64 cookie)
{
	const struct frame *top;

	if (how.plain || !(cookie >> 32))
		return false;
	top = frame_at(how.slot, how.slot->depth - 1ULL);
	return top && top->site != (__u16)cookie &&
	       (__u16)(top->site - (cookie >> 16)) < (__u16)(cookie >> 32);
}

/* Where the start time goes, if the call is counted. */
shared_inline __u64 *open_call(bool plain, __u32 address, __u64 cookie)
{
	struct counting how = { .plain = plain };
	struct task_slot *slot;
	__u32 site = site_of(how, cookie), depth;
	struct frame *call;
	__u64 *start_ns = NULL;

	/* A call that gets no frame is counted when it returns. */
	if (!find_slot(true, &slot) || !slot)
		return NULL;
	if (unlikely(slot->busy)) {
		if (slot->busy != BUSY_IN_MAP)
			count_unseen(how, site);
		return NULL;
	}
	how.slot = slot;
	set_busy(slot, BUSY_ENTERING(site));
	depth = slot->depth;
	if (unlikely(depth)) {
		close_stale_frames(how, address, site, true);
		depth = slot->depth;
	}
	call = frame_at(slot, depth);
	if (likely(call)) {
		call->address = address;
		call->site = site;
		if (likely(!continues_call(how, cookie) && count_entry(how, call)))
			start_ns = &call->start_ns;
		else
			call->start_ns = 0;
		if (unlikely(!*stack_mark(address)))
			*stack_mark(address) = 1;
		slot->depth = depth + 1;
	}
	set_busy(slot, 0);
	return start_ns;
}

shared_inline struct frame *matching_frame(struct counting how, __u32 address, __u32 site)
{
	struct frame *top = frame_at(how.slot, how.slot->depth - 1ULL);

	return likely(top && top->address == address && (how.plain || top->site == site)) ? top
											  : NULL;
}

shared_inline void close_call(bool plain, void *ctx, __u32 address, __u64 cookie, __u64 end_ns)
{
	struct counting how = { .plain = plain };
	__u32 site = site_of(how, cookie);
	struct task_slot *slot;
	struct frame *call;

	if (!find_slot(false, &slot))
		return;
	if (unlikely(!slot || slot->busy)) {
		/* In any other probe, the entry has run and has counted this call. */
		if (!slot || slot->busy == BUSY_ENTERING(site))
			count_unseen(how, site);
		return;
	}
	how.slot = slot;
	set_busy(slot, BUSY_RETURNING(site));
	call = matching_frame(how, address, site);
	if (unlikely(!call)) {
		close_stale_frames(how, address, site, false);
		call = matching_frame(how, address, site);
	}
	if (likely(call)) {
		slot->depth--;
		if (likely(call->start_ns))
			finish_kernel_call(how, ctx, call, end_ns);
	} else {
		count_unseen(how, site);
	}
	set_busy(slot, 0);
}

/* A second beginning abandons the first. An end without a beginning is not a call. */
shared_inline void pair_event(void *ctx, bool begins)
{
	struct counting how = {};
	struct task_slot *slot;
	bool counted = false;

	if (!find_slot(begins, &slot) || !slot)
		return;
	if (slot->busy) {
		if (begins && slot->busy != BUSY_IN_MAP)
			count_unseen(how, settings.pair_site);
		return;
	}
	how.slot = slot;
	set_busy(slot, BUSY_RETURNING(settings.pair_site));
	if (begins) {
		count_abandoned(how, &slot->pair);
		slot->pair.site = settings.pair_site;
		counted = count_entry(how, &slot->pair);
	} else if (slot->pair.start_ns) {
		finish_kernel_call(how, ctx, &slot->pair, bpf_ktime_get_ns());
	}
	slot->pair.start_ns = counted ? bpf_ktime_get_ns() : 0;
	set_busy(slot, 0);
}
