/* The functions of user_calls.c that are written in assembly, for x86-64. */
#pragma once

#include "tests/workloads/assembly.h"

__asm__(FUNCTION("timed_empty", "ret"));
__asm__(FUNCTION("timed_tail", "jmp next"));
__asm__(FUNCTION("timed_branch", "test $1, %dil; jnz next; mov %rdi, %rax; ret"));
__asm__(FUNCTION("timed_import", "jmp labs@PLT"));
__asm__(FUNCTION("timed_pointer", "mov next_pointer(%rip), %rax; jmp *%rax"));
__asm__(FUNCTION("timed_loop", "dec %rdi; jg timed_loop; mov %rdi, %rax; ret"));
__asm__(FUNCTION("timed_locked", "lock orl $0, -8(%rsp); mov %rdi, %rax; ret"));
__asm__(FUNCTION("timed_cold", "test $1, %dil; jnz timed_cold.cold; mov $1, %eax; ret"));
__asm__(FUNCTION("timed_cold.cold", "mov $2, %eax; ret"));
__asm__(FUNCTION("timed_split", "test $1, %dil; jnz timed_split.part.0;"
				"push %rax; call timed_split.part.0; pop %rdx; ret"));
__asm__(FUNCTION("timed_split.part.0", "lea 3(%rdi), %rax; ret"));
__asm__(FUNCTION("timed_table", "and $1, %edi; lea 3f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax;"
				"add %rdx, %rax; jmp *%rax; 1: mov $5, %eax; ret;"
				"2: mov $7, %eax; ret;"
				".pushsection .rodata; 3: .long 1b - 3b, 2b - 3b; .popsection"));
__asm__(FUNCTION("slow_tail", "jmp nap"));
__asm__(FUNCTION("slow_import", "jmp usleep@PLT"));
__asm__(FUNCTION("slow_pointer", "jmp *nap_pointer(%rip)"));

/* Another function jumps to the first instruction of this one that the kernel emulates. */
__asm__(FUNCTION("timed_entered", "mov %rdi, %rax; .Linside: test %rax, %rax; jz 1f; 1: ret"));
__asm__(FUNCTION("enters", "mov $1, %eax; jmp .Linside"));

/* Their constants read as returns. */
__asm__(FUNCTION("data_beside_table", "test %rdi, %rdi; jz 1f; jmp *%rdi; 1: ret;"
				      "2: .byte 0xc3, 0xc3, 0xec, 0xc3"));
__asm__(FUNCTION("data_inside", "mov 1f(%rip), %eax; ret; 1: .long 0xc3c3c3c3"));

/* Never run, since the CPU may lack them. */
__asm__(FUNCTION("vector_first", "vzeroupper; vpxorq %xmm16, %xmm16, %xmm16; kmovd %k0, %eax;"
				 "vpcmpneqb 64(%rdi), %zmm16, %k1; ret"));
__asm__(FUNCTION("unsafe_entry", "ds push %rbx; pop %rbx; ret"));
__asm__(FUNCTION("unsafe_exit", "jmp *%rdi"));
__asm__(FUNCTION("cheap_prologue", "endbr64; mov %rdi, %rax; push %rbx; pop %rbx; ret"));
__asm__(FUNCTION("loses_argument", "lock xadd %rsi, (%rdi); mov %rsi, %rax; ret"));
__asm__(FUNCTION("cheap_leaf", "lea 1(%rdi), %rax; ret"));
__asm__(FUNCTION("spoils_argument", "inc %rdi; push %rbx; pop %rbx; ret"));
