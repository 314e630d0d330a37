/* What all the BPF programs use: libbpf, and ways to steer the compiler and the verifier. */
#pragma once

#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf_skel/core/shared.h"

#define ERRNO_MAX 4095

/* Multiplying by one of these spreads a number over the high bits, as the kernel's hashes do. */
#define GOLDEN_RATIO_32 0x61c88647U
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

/* libbpf has these from 1.6 on. */
#ifndef likely
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#endif

/* For what an interrupt, another task or user space can change meanwhile. */
#define READ_ONCE(x) (*(const volatile __typeof__(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile __typeof__(x) *)&(x) = (value))

/*
 * Has the verifier forget a number's range. It follows each way to a number that becomes an offset
 * on its own, through all the code after it. On these CPUs the conversion takes no instruction.
 */
#define verifier_forget(x) asm volatile("%0 = le64 %0" : "+r"(x))

/* The verifier lets only a number be hashed. It takes this for one, and it costs no instruction. */
shared_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	verifier_forget(address);
	return address;
}

/* The same for the low half of an address, which can then be compared by order too. */
shared_inline __u32 low_half(const void *pointer)
{
	__u32 half;

	asm("%0 = %1" : "=w"(half) : "w"((__u32)(__u64)pointer));
	return half;
}

/*
 * A number that ptool writes into a deferred program as it loads it. So one program serves several
 * targets, and the verifier removes what a target does not use.
 */
#define loaded_constant(index)                                                            \
	({                                                                                \
		__u64 value_;                                                             \
		asm volatile("%0 = %1 ll" : "=r"(value_) : "i"(CONSTANT_MARK + (index))); \
		value_;                                                                   \
	})
