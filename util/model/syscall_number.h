/* One number for each system call of each ABI. BPF programs include this too. */
#pragma once

#include "util/model/shared.h"

enum syscall_abi {
	SYSCALL_NATIVE = 1,
	SYSCALL_32_BIT, /* i386 on x86-64, and arm on arm64 */
	SYSCALL_X32, /* x86-64's, whose numbers have X32_SYSCALL_BIT */
};

#define X32_SYSCALL_BIT 0x40000000U
#define SYSCALL_NUMBERS 1024

/* 0 for a number that no system call is near. */
shared_inline __u32 syscall_id(enum syscall_abi abi, __u32 number)
{
	return number < SYSCALL_NUMBERS ? abi * SYSCALL_NUMBERS + number : 0;
}
