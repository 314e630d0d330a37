/*
 * Calls each function 100 times, and prints how many results were wrong. A uprobe in the wrong
 * place changes a result. With -DSECOND it is a later build, of the same size.
 */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/assembly.h"

#define CALLS 100
#define OPAQUE __attribute__((noipa))

unsigned int choose(int), version(void), jumps(void), announces(void);

#ifdef SECOND
#define VERSION 0x22222222
#else
#define VERSION 0
#endif

#ifdef __aarch64__
#define CONSTANT 0xc3
#define SET_RESULT_7 "mov w0, 7"

__asm__(FUNCTION("choose", "and x0, x0, 1; adr x1, 1f; add x1, x1, x0, lsl 3; br x1;"
			   "1: mov w0, 0; ret; constant: mov w0, 0xc3; last_return: ret"));

/* The first build's return would end the second too soon. */
#ifdef SECOND
__asm__(FUNCTION("version", "mov w0, 0x2222; movk w0, 0x2222, lsl 16; ret"));
#else
__asm__(FUNCTION("version", "mov w0, 0; ret; nop"));
#endif

__asm__(FUNCTION("jumps", "b version"));
#else
#define CONSTANT 0x909090c3
#define SET_RESULT_7 "mov $7, %eax"

/* If a breakpoint hides the first byte of the move at "constant", the rest reads as a return. */
__asm__(FUNCTION("choose", "and $1, %edi; lea 2f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax;"
			   "add %rdx, %rax; jmp *%rax; 1: xor %eax, %eax; ret;"
			   "constant: mov $0x909090c3, %eax; last_return: ret;"
			   ".pushsection .rodata; 2: .long 1b - 2b, constant - 2b; .popsection"));

/* The first build's return lies in the second's constant. */
#ifdef SECOND
__asm__(FUNCTION("version", "mov $0x22222222, %eax; ret"));
#else
__asm__(FUNCTION("version", "xor %eax, %eax; ret; nop; nop; nop"));
#endif

__asm__(FUNCTION("jumps", "jmp version"));
#endif

/* It begins with a USDT probe that has a semaphore. */
__asm__(FUNCTION("announces", "1: nop;" SET_RESULT_7 "; ret;"
			      ".pushsection .note.stapsdt, \"\", %note; .balign 4;"
			      ".long 8, 3f - 2f, 3; .asciz \"stapsdt\"; 2: .quad 1b, 0, semaphore;"
			      ".asciz \"test\", \"begin\", \"\"; 3: .balign 4; .popsection;"
			      ".pushsection .data; .balign 2; semaphore: .short 0; .popsection"));

/* Never called. They give a run many uprobes to remove. */
__asm__(".irp letter, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z\n" FUNCTION(
	"spare_\\letter", "nop; ret") ".endr");

static OPAQUE int one_round(void)
{
	return (choose(1) != CONSTANT) + (version() != VERSION) + (announces() != 7);
}

static OPAQUE int jump_round(void)
{
	return jumps() != VERSION;
}

int main(void)
{
	int wrong = 0;

	for (int i = 0; i < CALLS; i++) {
		wrong += one_round() + jump_round();
		syscall(SYS_getpgid, 0);
	}
	printf("version %x: %d wrong\n", VERSION, wrong);
	return 0;
}
