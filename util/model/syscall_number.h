/* How system calls are numbered. BPF programs include this too, so it includes nothing. */
#pragma once

enum syscall_abi {
	SYSCALL_NATIVE,
	SYSCALL_32_BIT, /* i386 on x86-64, and arm on arm64 */
	SYSCALL_X32, /* x86-64's, whose numbers have X32_SYSCALL_BIT */
};

#define X32_SYSCALL_BIT 0x40000000U
