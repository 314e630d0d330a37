/* The BPF programs that tests of --prog measure. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define LOOP_MAX (1 << 23)

__u64 nesting_runs;
__u64 arrivals;
__u64 hook_runs;

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} jumps SEC(".maps");

/* About 12,000 instructions. */
SEC("?xdp")
int xdp_filter(void *ctx)
{
	__u64 sum = 0;

#pragma nounroll
	for (int i = 0; i < 3000; i++) {
		sum += i;
		barrier_var(sum);
	}
	return sum == 3000 * 2999 / 2 ? XDP_DROP : XDP_ABORTED;
}

SEC("?xdp")
int quick_program_with_a_long_name(void *ctx)
{
	return XDP_PASS;
}

/* Jumps to xdp_filter. */
SEC("?xdp")
int jumping(void *ctx)
{
	bpf_tail_call(ctx, &jumps, 0);
	return XDP_ABORTED;
}

#ifdef __TARGET_ARCH_x86
SEC("?fentry/__x64_sys_getpgid")
#else
SEC("?fentry/__arm64_sys_getpgid")
#endif
int hook(void *ctx)
{
	__sync_fetch_and_add(&hook_runs, 1);
	return 0;
}

/* Reads user memory, and so sleeps if the page is held back. */
SEC("?syscall")
int faulting(const __u64 *address)
{
	char byte;

	return bpf_copy_from_user(&byte, 1, (void *)*address);
}

struct goal {
	const volatile __u64 *counter;
	__u64 value;
};

static long reached(__u32 round, const struct goal *goal)
{
	return *goal->counter >= goal->value;
}

static long spin(__u32 round, struct goal *goal)
{
	bpf_loop(LOOP_MAX, reached, goal, 0);
	return reached(round, goal);
}

/*
 * A uprobe runs it, and so do timer interrupts. With a cookie of 1 it waits for one of them. Newer
 * kernels let no other kind of program run inside itself.
 */
SEC("?kprobe")
int nesting(void *ctx)
{
	struct goal goal = { &nesting_runs, __sync_fetch_and_add(&nesting_runs, 1) + 2 };

	if (bpf_get_attach_cookie(ctx) == 1)
		bpf_loop(LOOP_MAX, spin, &goal, 0);
	return 0;
}

/* Runs leave in pairs. On one CPU that takes a preemption. */
SEC("?syscall")
int meeting(void *ctx)
{
	struct goal goal = { &arrivals, (__sync_fetch_and_add(&arrivals, 1) | 1) + 1 };

	bpf_loop(LOOP_MAX, spin, &goal, 0);
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
