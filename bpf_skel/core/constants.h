/*
 * Numbers that ptool writes into a deferred program as it loads it. So one program serves several
 * targets, and the verifier removes what a target does not use.
 */
#pragma once

#include "bpf_skel/core/shared.h"

#define loaded_constant(index)                                                            \
	({                                                                                \
		__u64 value_;                                                             \
		asm volatile("%0 = %1 ll" : "=r"(value_) : "i"(CONSTANT_MARK + (index))); \
		value_;                                                                   \
	})
