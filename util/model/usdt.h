/* Where a USDT probe's arguments are. BPF programs include this too. */
#pragma once

#include <linux/types.h>

#define USDT_ARGUMENTS_MAX 12
#define USDT_NO_REGISTER 0xff

enum usdt_argument_kind {
	USDT_UNREADABLE, /* absent, or somewhere that a probe can't see, as in a float register */
	USDT_VALUE, /* the sum below */
	USDT_MEMORY, /* at the address that is the sum */
};

/* The sum is offset + (base >> base_shift) + (index << index_shift). */
struct usdt_argument {
	__s64 offset;
	__u8 kind;
	__u8 size; /* in bytes: 1, 2, 4 or 8 */
	__u8 is_signed;
	__u8 base; /* a register, as the number of its word in struct pt_regs */
	__u8 base_shift;
	__u8 index; /* likewise */
	__u8 index_shift;
};

struct usdt_arguments {
	__u64 count;
	struct usdt_argument items[USDT_ARGUMENTS_MAX];
};
