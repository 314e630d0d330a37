/* The functions of user_calls.c that are written in assembly, for arm64. */
#pragma once

#include "tests/workloads/assembly.h"

__asm__(FUNCTION("timed_empty", "ret"));
__asm__(FUNCTION("timed_tail", "b next"));
__asm__(FUNCTION("timed_branch", "tbnz x0, 0, next; ret"));
__asm__(FUNCTION("timed_import", "b labs"));
__asm__(FUNCTION("timed_pointer",
		 "adrp x1, next_pointer; ldr x1, [x1, :lo12:next_pointer]; br x1"));
__asm__(FUNCTION("timed_loop", "subs x0, x0, 1; b.gt timed_loop; ret"));
__asm__(FUNCTION("timed_locked", "ldr x16, 1f; add x0, x0, x16; ret; 1: .quad 0"));
__asm__(FUNCTION("timed_cold", "tbnz x0, 0, timed_cold.cold; mov x0, 1; ret"));
__asm__(FUNCTION("timed_cold.cold", "mov x0, 2; ret"));
__asm__(FUNCTION("timed_split", "tbnz x0, 0, timed_split.part.0; paciasp; stp x29, x30, [sp, -16]!;"
				"bl timed_split.part.0; ldp x29, x30, [sp], 16; autiasp; ret"));
__asm__(FUNCTION("timed_split.part.0", "add x0, x0, 3; ret"));
__asm__(FUNCTION("timed_table", "and x0, x0, 1; adrp x1, 3f; add x1, x1, :lo12:3f;"
				"ldrb w0, [x1, x0]; adr x1, 1f; add x0, x1, w0, sxtb 2; br x0;"
				"1: mov x0, 5; ret; 2: mov x0, 7; ret;"
				".pushsection .rodata; 3: .byte 0, (2b - 1b) / 4; .popsection"));
__asm__(FUNCTION("slow_tail", "b nap"));
__asm__(FUNCTION("slow_import", "b usleep"));
__asm__(FUNCTION("slow_pointer", "adrp x1, nap_pointer; ldr x1, [x1, :lo12:nap_pointer]; br x1"));

/* Another function jumps to the first instruction of this one that the kernel emulates. */
__asm__(FUNCTION("timed_entered", "mov x9, x0; .Linside: cbz x9, 1f; 1: mov x0, x9; ret"));
__asm__(FUNCTION("enters", "mov x9, 1; b .Linside"));

/* Their constants read as returns. */
__asm__(FUNCTION("data_beside_table", "cbz x0, 1f; br x0; 1: ret; .word 0xd65f03c0, 0x02020202"));
__asm__(FUNCTION("data_inside", "ldr w0, 1f; ret; 1: .word 0xd65f03c0"));

/* Never run. */
__asm__(FUNCTION("vector_first", "movi v0.16b, 0; ret"));
__asm__(FUNCTION("unsafe_entry", "ldxr x1, [x0]; stxr w2, x1, [x0]; ret"));
__asm__(FUNCTION("unsafe_exit", "br x0"));
__asm__(FUNCTION("cheap_prologue", "bti c; cmp x0, 1; b.eq 1f; add x0, x0, 1; 1: ret"));
__asm__(FUNCTION("loses_argument", "ldr x0, 1f; ret; 1: .quad 0"));
__asm__(FUNCTION("cheap_leaf", "cmp x0, 1; ret"));
__asm__(FUNCTION("spoils_argument", "add x0, x0, 1; cbz x0, 1f; 1: ret"));
