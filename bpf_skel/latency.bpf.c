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

#define TEMPLATE(name, work)                         \
	SEC("?kprobe") int name(struct pt_regs *ctx) \
	{                                            \
		__u64 cookie;                        \
                                                     \
		if (is_copy(&cookie))                \
			(work);                      \
		return 0;                            \
	}

/* Both halves of a call get the same ctx, which lies in the trampoline's frame. */
TEMPLATE(fentry_full, kernel_entry(false, low_half(ctx), cookie))
TEMPLATE(fexit_full, kernel_return(false, ctx, low_half(ctx), cookie))
TEMPLATE(kprobe_full, kernel_entry(false, PT_REGS_SP(ctx), bpf_get_attach_cookie(ctx)))
TEMPLATE(kretprobe_full, kernel_return(false, ctx, ENTRY_SP(ctx), bpf_get_attach_cookie(ctx)))

/* For one site and no options. These do not even read the settings. */
TEMPLATE(fentry_plain, kernel_entry(true, low_half(ctx), 0))
TEMPLATE(fexit_plain, kernel_return(true, ctx, low_half(ctx), 0))
TEMPLATE(kprobe_plain, kernel_entry(true, PT_REGS_SP(ctx), 0))
TEMPLATE(kretprobe_plain, kernel_return(true, ctx, ENTRY_SP(ctx), 0))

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
