/*
 * Pairs the entries of user functions with their return instructions, by the stack pointer and the
 * return address that it points to. Nothing on the target's stack is changed.
 */
#pragma once

#include "bpf_skel/latency_slowest.h"

#define TAIL_CALLS_MAX 8 /* timed functions that follow each other in one stack frame */
#define USER_COUNTING ((struct counting){ .preemptible = true })

struct user_key {
	__u64 task;
	__u64 depth; /* from 1 */
};

struct user_frame {
	struct frame call;
	__u64 sp;
	__u64 return_address;
	__u64 skip_sp; /* the entry at this stack pointer is a part of this call; or 0 */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, USER_FRAMES_MAX);
	__type(key, struct user_key);
	__type(value, struct user_frame);
} user_frames SEC(".maps");

/* How many frames each task has. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, USER_FRAMES_MAX);
	__type(key, __u64);
	__type(value, __u64);
} user_depths SEC(".maps");

/* Where a task is, for the loops over its frames. */
struct user_place {
	__u64 task;
	__u64 sp;
	__u64 frame_pointer;
	__u64 return_address;
	__u64 now_ns;
	__u32 site;
};

shared_inline __u64 read_user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

shared_inline struct user_frame *top_user_frame(__u64 task, struct user_key *key)
{
	const __u64 *depth = bpf_map_lookup_elem(&user_depths, &task);

	*key = (struct user_key){ task, depth ? *depth : 0 };
	return bpf_map_lookup_elem(&user_frames, key);
}

shared_inline void pop_user_frame(const struct user_key *key)
{
	__u64 *depth = bpf_map_lookup_elem(&user_depths, &key->task);

	bpf_map_delete_elem(&user_frames, key);
	if (depth)
		*depth = key->depth - 1;
}

struct stack_walk {
	struct slow_record *record;
	__u64 address;
	__u64 frame_pointer;
};

static long add_file_place(struct task_struct *task, struct vm_area_struct *area,
			   struct stack_walk *walk)
{
	__u64 index = walk->record->frames;

	if (index < SLOW_STACK_MAX / 2) {
		walk->record->user[index].inode = BPF_CORE_READ(area, vm_file, f_inode, i_ino);
		walk->record->user[index].offset =
			walk->address - area->vm_start + (area->vm_pgoff << settings.page_shift);
		walk->record->frames = index + 1;
	}
	return 0;
}

/* The caller is always known. The frames above it are, as far as they keep frame pointers. */
static long add_caller(__u32 index, struct stack_walk *walk)
{
	if (bpf_find_vma(bpf_get_current_task_btf(), walk->address, add_file_place, walk, 0))
		return 1;
	walk->address = read_user_word(walk->frame_pointer + sizeof(__u64));
	walk->frame_pointer = read_user_word(walk->frame_pointer);
	return 0;
}

shared_inline void finish_user_call(const struct frame *call, const struct user_place *place)
{
	struct stack_walk walk = { NULL, place->return_address, place->frame_pointer };
	__u64 ns = duration_of(call, place->now_ns);
	__u32 now = current_generation();

	if (!call->start_ns || !count_return(USER_COUNTING, now, call, ns))
		return;
	walk.record = rank_call(now, call, ns);
	if (walk.record)
		bpf_loop(SLOW_STACK_MAX / 2, add_caller, &walk, 0);
}

/* A return ends the function that jumped to this one too, and shows that deeper calls are over. */
static long close_at_return(__u32 index, struct user_place *place)
{
	struct user_key key;
	const struct user_frame *top = top_user_frame(place->task, &key);

	if (!top || top->sp > place->sp)
		return 1;
	if (top->sp == place->sp && top->return_address == place->return_address)
		finish_user_call(&top->call, place);
	else
		count_abandoned(USER_COUNTING, &top->call);
	pop_user_frame(&key);
	return 0;
}

static long close_at_entry(__u32 index, struct user_place *place)
{
	struct user_key key;
	const struct user_frame *top = top_user_frame(place->task, &key);

	if (!top || top->sp > place->sp)
		return 1;
	/* Another timed function has ended by jumping here. */
	if (top->sp == place->sp && top->return_address == place->return_address &&
	    top->call.site != place->site)
		return 1;
	count_abandoned(USER_COUNTING, &top->call);
	pop_user_frame(&key);
	return 0;
}

/* At exit, a call that is no longer on the stack was left by an exception or a longjmp. */
static long close_at_exit(__u32 index, struct user_place *place)
{
	struct user_key key;
	const struct user_frame *top = top_user_frame(place->task, &key);

	if (!top)
		return 1;
	if (place->sp && (top->sp < place->sp || read_user_word(top->sp) != top->return_address))
		count_abandoned(USER_COUNTING, &top->call);
	pop_user_frame(&key);
	return 0;
}

/* The open call of the function that the task is in. Those that it jumped to lie above it. */
shared_inline struct user_frame *own_user_frame(const struct user_place *place)
{
	struct user_key key;
	struct user_frame *frame = top_user_frame(place->task, &key);

	for (int i = 0; i < TAIL_CALLS_MAX && frame; i++) {
		if (frame->call.site == place->site && frame->sp >= place->sp)
			return frame;
		key.depth--;
		frame = bpf_map_lookup_elem(&user_frames, &key);
	}
	return NULL;
}

/* The function is about to jump to its own entry, or to call a part that was split off it. */
shared_inline void expect_entry(const struct user_place *place, __u64 sp)
{
	struct user_frame *frame = own_user_frame(place);

	if (frame)
		frame->skip_sp = sp;
}

shared_inline bool is_expected_entry(const struct user_place *place)
{
	struct user_frame *frame = own_user_frame(place);

	if (!frame || frame->skip_sp != place->sp ||
	    (frame->sp == place->sp && frame->return_address != place->return_address))
		return false;
	frame->skip_sp = 0;
	return true;
}

shared_inline void user_return(struct user_place *place)
{
	place->now_ns = bpf_ktime_get_ns();
	bpf_loop(USER_FRAMES_MAX, close_at_return, place, 0);
}

shared_inline void user_entry(struct user_place *place)
{
	const struct user_frame opened = { .call.site = place->site,
					   .sp = place->sp,
					   .return_address = place->return_address };
	struct user_key key = { .task = place->task };
	struct user_frame *frame = NULL;
	__u64 *depth;

	bpf_loop(USER_FRAMES_MAX, close_at_entry, place, 0);
	depth = bpf_map_lookup_elem(&user_depths, &key.task);
	if (!depth) {
		bpf_map_update_elem(&user_depths, &key.task, &key.depth, BPF_NOEXIST);
		depth = bpf_map_lookup_elem(&user_depths, &key.task);
	}
	if (depth) {
		key.depth = *depth + 1;
		bpf_map_update_elem(&user_frames, &key, &opened, BPF_NOEXIST);
		frame = bpf_map_lookup_elem(&user_frames, &key);
	}
	if (!depth || !frame) {
		count_unseen(USER_COUNTING, place->site);
		return;
	}
	*depth = key.depth;
	if (count_entry(USER_COUNTING, &frame->call))
		frame->call.start_ns = bpf_ktime_get_ns();
}

shared_inline void drop_user_frames(__u64 task, __u64 sp)
{
	struct user_place place = { .task = task, .sp = sp };

	if (!bpf_map_lookup_elem(&user_depths, &task))
		return;
	bpf_loop(USER_FRAMES_MAX, close_at_exit, &place, 0);
	bpf_map_delete_elem(&user_depths, &task);
}

SEC("?uprobe")
int user_site(struct pt_regs *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx);
	struct user_place place = { .task = bpf_get_current_task(),
				    .sp = PT_REGS_SP(ctx),
				    .frame_pointer = PT_REGS_FP(ctx),
				    .site = (__u16)cookie };

	if (!task_is_watched(bpf_get_current_task_btf()))
		return 0;
	if (cookie & COOKIE_USER_RESUME) {
		place.sp -= sizeof(long);
		place.return_address = PT_REGS_IP(ctx);
		user_return(&place);
		place.sp += sizeof(long);
	}
	place.return_address = read_user_word(place.sp);
	if ((cookie & COOKIE_USER_ENTRY) && !is_expected_entry(&place))
		user_entry(&place);
	if (cookie & COOKIE_USER_RETURN)
		user_return(&place);
	else if (cookie & (COOKIE_USER_JUMP | COOKIE_USER_CALL))
		expect_entry(&place, place.sp - (cookie & COOKIE_USER_CALL ? sizeof(long) : 0));
	return 0;
}

/* No tracepoint comes before an exiting task loses its memory. */
SEC("?kprobe/do_exit")
int on_user_exit(struct pt_regs *ctx)
{
	const struct pt_regs *user = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());

	drop_user_frames(bpf_get_current_task(), PT_REGS_SP(user));
	return 0;
}

SEC("?raw_tp/sched_process_exec")
int BPF_PROG(on_user_exec, __u64 task)
{
	drop_user_frames(task, 0);
	return 0;
}

SEC("?raw_tp/sched_process_free")
int BPF_PROG(on_user_freed, __u64 task)
{
	drop_user_frames(task, 0);
	return 0;
}
