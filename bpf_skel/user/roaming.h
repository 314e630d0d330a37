/*
 * Open calls that belong to no thread, since a goroutine or a coroutine can go on in any thread of
 * its process. They lie in one map, in stacks that are named by an address:
 *
 * - A goroutine's calls form one stack, under the address of its runtime.g.
 * - Nothing says where a coroutine's stack begins and ends. So each of its frames is a stack here,
 *   under its own address, which holds more than one call only after a tail call.
 */
#pragma once

#include "bpf_skel/core/call.h"
#include "bpf_skel/core/open_calls.h"
#include "bpf_skel/user/machine.h"

struct roaming_key {
	__u64 process; /* its leader's task_struct */
	__u64 stack;
	__u32 exec_id;
	__u32 index; /* from the bottom */
};

/* A goroutine's clocks, for --why. On a thread they run with the thread's. */
struct goroutine_clocks {
	struct account offset; /* what to add to its thread's; off a thread, their readings */
	__u64 left_ns; /* since when it has been off a thread, for the cause below; or 0 */
	__u64 moved_ns; /* when it last came to a thread */
	__u64 known_ns; /* they have followed it since then */
	__u32 cause;
};

struct roaming_call {
	struct call call;
	__u32 tid; /* of the thread in which it began */
	__u32 may_be_left; /* by a panic, an exception or a longjmp. Only a return disproves it */
	__u32 depth; /* of the stack, in its bottom call */
	struct goroutine_clocks clocks; /* likewise */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* ROAMING_CALLS_MAX in a run with user functions */
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct roaming_key);
	__type(value, struct roaming_call);
} roaming_calls SEC(".maps");

/* The processes that have had such calls, so that no other's end takes a search of that map. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* ROAMING_PROCESSES_MAX likewise */
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, bool);
} roaming_processes SEC(".maps");

static bool has_roaming_calls;

/*
 * Each time that the verifier meets a load of a pointer from a task, it searches all the kernel's
 * types several times. It checks a global function only once.
 */
__noinline __u64 current_process(void)
{
	return address_of(bpf_get_current_task_btf()->group_leader);
}

shared_inline struct roaming_key roaming_key(__u64 process, __u64 stack, __u32 index)
{
	return (struct roaming_key){ process, stack, bpf_get_current_task_btf()->self_exec_id,
				     index };
}

static __noinline struct roaming_call *roaming_find(__u64 process, __u64 stack, __u32 index)
{
	struct roaming_key key = roaming_key(process, stack, index);

	return bpf_map_lookup_elem(&roaming_calls, &key);
}

/* A call of the current process; or NULL. */
shared_inline struct roaming_call *roaming_at(__u64 stack, __u32 index)
{
	return roaming_find(current_process(), stack, index);
}

shared_inline __u32 roaming_depth(__u64 stack)
{
	const struct roaming_call *bottom = has_roaming_calls ? roaming_at(stack, 0) : NULL;

	return bottom ? bottom->depth : 0;
}

shared_inline void roaming_set_depth(__u64 stack, __u32 depth)
{
	struct roaming_call *bottom = roaming_at(stack, 0);

	if (bottom)
		bottom->depth = depth;
}

/* Puts a zeroed call on a stack of this depth. False if there is no room. */
__noinline int roaming_push(struct task_state *state, __u64 stack, __u32 depth)
{
	static const struct roaming_call empty = { .depth = 1 };
	struct roaming_key key = roaming_key(current_process(), stack, depth);
	long err;

	if (!state)
		return false;
	set_busy(state, BUSY_IN_MAP);
	if (unlikely(!state->user.has_roamed)) {
		has_roaming_calls = state->user.has_roamed = true;
		bpf_map_update_elem(&roaming_processes, &key.process, &(bool){ true }, BPF_NOEXIST);
	}
	err = bpf_map_update_elem(&roaming_calls, &key, &empty, BPF_ANY);
	set_busy(state, 0);
	if (!err && depth)
		roaming_set_depth(stack, depth + 1);
	return !err;
}

/* Takes the top call off a stack of this depth. */
__noinline int roaming_pop(struct task_state *state, __u64 stack, __u32 depth)
{
	struct roaming_key key = roaming_key(current_process(), stack, depth - 1);

	if (!state)
		return 0;
	set_busy(state, BUSY_IN_MAP);
	bpf_map_delete_elem(&roaming_calls, &key);
	set_busy(state, 0);
	if (depth > 1)
		roaming_set_depth(stack, depth - 1);
	return 0;
}

struct roaming_end {
	__u64 process; /* whose calls end; 0 for all */
	__u32 generation;
};

static long end_roaming_call(void *map, const struct roaming_key *key, struct roaming_call *open,
			     const struct roaming_end *end)
{
	if (end->process && key->process != end->process)
		return 0;
	call_drop_for(key->process, &open->call, end->generation,
		      open->may_be_left ? CELL_MISSED : CELL_UNFINISHED);
	bpf_map_delete_elem(map, key);
	return 0;
}

/* A leader is freed after all its threads have exited. */
SEC("?raw_tp/sched_process_free")
int BPF_PROG(ptool_user_free, struct task_struct *task)
{
	struct roaming_end end = { (__u64)task, READ_ONCE(current_generation) };

	if (!has_roaming_calls || end.generation == GENERATION_STOPPED ||
	    !bpf_map_lookup_elem(&roaming_processes, &end.process))
		return 0;
	bpf_for_each_map_elem(&roaming_calls, end_roaming_call, &end, 0);
	bpf_map_delete_elem(&roaming_processes, &end.process);
	return 0;
}

/* Run by ptool beside ptool_sweep. */
SEC("?raw_tp")
int BPF_PROG(ptool_user_sweep, __u32 generation)
{
	struct roaming_end end = { .generation = generation };

	if (has_roaming_calls)
		bpf_for_each_map_elem(&roaming_calls, end_roaming_call, &end, 0);
	return 0;
}

struct signal_struct___threads {
	struct {
		int counter;
	} live;
} __attribute__((preserve_access_index));

/* It has no task_address, since no thread's stacks are sure to be its own. */
static long list_roaming_call(void *map, const struct roaming_key *key,
			      const struct roaming_call *open, void *unused)
{
	struct task_struct *leader = (struct task_struct *)key->process;
	struct signal_struct___threads *threads = (void *)BPF_CORE_READ(leader, signal);
	struct slow_record *record;

	if (open->may_be_left || !BPF_CORE_READ(threads, live.counter) ||
	    key->exec_id != (__u32)BPF_CORE_READ(leader, self_exec_id))
		return 0;
	record = open_call_record(&open->call);
	if (!record)
		return 0;
	slow_task_read(&record->task, leader);
	record->task.tid = open->tid;
	record->return_address = open->call.user.return_address;
	return 0;
}

/* Run by ptool after ptool_open_calls, whose search it continues and whose result it updates. */
SEC("?raw_tp")
int BPF_PROG(ptool_user_open)
{
	if (has_roaming_calls)
		bpf_for_each_map_elem(&roaming_calls, list_roaming_call, NULL, 0);
	return open_calls_found;
}
