// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/* The programs of "ptool latency -b". The engine loads only those that a run needs. */
#include "bpf_skel/latency_kernel.h"
#include "bpf_skel/latency_user.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* On x86 a return has popped its address by the time that a kretprobe runs. */
#ifdef __TARGET_ARCH_x86
#define ENTRY_SP(regs) (PT_REGS_SP(regs) - sizeof(long))
#else
#define ENTRY_SP(regs) PT_REGS_SP(regs)
#endif

/*
 * The programs for kernel functions are templates: an fentry program is loaded for one function,
 * and whether kprobes are needed shows only after that has been tried. The engine copies their
 * instructions, with a cookie in place of this constant. Until then the verifier sees at once that
 * they do nothing.
 */
shared_inline bool is_copy(__u64 *cookie)
{
	asm volatile("%0 = %1 ll" : "=r"(*cookie) : "i"(COOKIE_PLACEHOLDER));
	return likely((__s32)*cookie != (__s32)COOKIE_PLACEHOLDER);
}

/*
 * What a probe does after it reads the clock at an entry, and before it does at a return, is part
 * of the duration. So the work is in functions of its own, and even their saving of registers is
 * not.
 */
#define TEMPLATES(entry, exit, plain, entry_address, exit_address, site_cookie)                \
	static __noinline __u64 *entry##_work(struct pt_regs *ctx)                             \
	{                                                                                      \
		__u64 cookie;                                                                  \
                                                                                               \
		return is_copy(&cookie) ? open_call(plain, entry_address, site_cookie) : NULL; \
	}                                                                                      \
	SEC("?kprobe") int entry(struct pt_regs *ctx)                                          \
	{                                                                                      \
		__u64 *start_ns = entry##_work(ctx);                                           \
                                                                                               \
		if (likely(start_ns))                                                          \
			*start_ns = bpf_ktime_get_ns();                                        \
		return 0;                                                                      \
	}                                                                                      \
	static __noinline void exit##_work(struct pt_regs *ctx, __u64 end_ns)                  \
	{                                                                                      \
		__u64 cookie;                                                                  \
                                                                                               \
		if (is_copy(&cookie))                                                          \
			close_call(plain, ctx, exit_address, site_cookie, end_ns);             \
	}                                                                                      \
	SEC("?kprobe") int exit(struct pt_regs *ctx)                                           \
	{                                                                                      \
		exit##_work(ctx, return_time(exit_address));                                   \
		return 0;                                                                      \
	}

/* Both halves of a call get the same ctx, which lies in the trampoline's frame. */
TEMPLATES(fentry_full, fexit_full, false, low_half(ctx), low_half(ctx), cookie)
TEMPLATES(kprobe_full, kretprobe_full, false, PT_REGS_SP(ctx), ENTRY_SP(ctx),
	  bpf_get_attach_cookie(ctx))

/* For one site and no options. These have no code for them. */
TEMPLATES(fentry_plain, fexit_plain, true, low_half(ctx), low_half(ctx), 0)
TEMPLATES(kprobe_plain, kretprobe_plain, true, PT_REGS_SP(ctx), ENTRY_SP(ctx), 0)

SEC("?raw_tp")
int raw_pair_begin(void *ctx)
{
	pair_event(ctx, true);
	return 0;
}

SEC("?raw_tp")
int raw_pair_end(void *ctx)
{
	pair_event(ctx, false);
	return 0;
}

/* Returning 0 would hide the event from everyone else who watches it through perf. */
SEC("?tracepoint")
int pair_begin(void *ctx)
{
	pair_event(ctx, true);
	return 1;
}

SEC("?tracepoint")
int pair_end(void *ctx)
{
	pair_event(ctx, false);
	return 1;
}
