/*
 * Calls functions of every shape that is hard to time, each a known number of times, and prints a
 * sum of their results. The shapes that depend on a compiler's mood are written in assembly.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS 10
#define OPAQUE __attribute__((noipa))
#define FUNCTION(name, body)                                                                       \
	".text\n.globl " name "\n.type " name ", @function\n" name ":\n.cfi_startproc\n" body "\n" \
	".cfi_endproc\n.size " name ", . - " name "\n"

long timed_empty(long), timed_tail(long), timed_branch(long), timed_loop(long), timed_table(long);
long timed_cold(long), timed_locked(long), timed_split(long), timed_pointer(long),
	timed_import(long);
long split_part(long) __asm__("timed_split.part.0");
long slow_tail(long), slow_import(long), slow_pointer(long), data_inside(long);

OPAQUE long next(long n)
{
	return n + 1;
}

OPAQUE long nap(long us)
{
	return usleep(us);
}

long (*next_pointer)(long) = next, (*nap_pointer)(long) = nap;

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

/* Their constants read as returns. */
__asm__(FUNCTION("data_beside_table", "test %rdi, %rdi; jz 1f; jmp *%rdi; 1: ret;"
				      "2: .byte 0xc3, 0xc3, 0xec, 0xc3"));
__asm__(FUNCTION("data_inside", "mov 1f(%rip), %eax; ret; 1: .long 0xc3c3c3c3"));

/* Never run, since the CPU may lack them. */
__asm__(FUNCTION("vector_first", "vzeroupper; vpxorq %xmm16, %xmm16, %xmm16; kmovd %k0, %eax;"
				 "vpcmpneqb 64(%rdi), %zmm16, %k1; ret"));
__asm__(FUNCTION("unsafe_entry", "ds push %rbx; pop %rbx; ret"));
__asm__(FUNCTION("unsafe_exit", "jmp *%rdi"));

static long picked(long n)
{
	return 2 * n;
}

static long (*pick(void))(long)
{
	return picked;
}

long timed_ifunc(long) __attribute__((ifunc("pick")));

OPAQUE long timed_deep(long depth)
{
	long below = depth > 1 ? timed_deep(depth - 1) : 0;

	__asm__ volatile("" : "+r"(below));
	return below + 1;
}

static jmp_buf escape;

OPAQUE long timed_longjmp(long n)
{
	if (n & 1)
		longjmp(escape, 1);
	return n;
}

OPAQUE long timed_shared(long n)
{
	return n;
}

static void *call_shared(void *unused)
{
	for (long i = 0; i < CALLS; i++)
		timed_shared(i);
	return unused;
}

static OPAQUE long try_longjmp(long n)
{
	return setjmp(escape) ? -1 : timed_longjmp(n);
}

static void shapes(void)
{
	pthread_t threads[4];
	long sum = 0;

	for (long i = 0; i < CALLS; i++) {
		timed_empty(i);
		sum += timed_tail(i) + timed_branch(i) + timed_import(-i) + timed_pointer(i);
		sum += timed_loop(i) + timed_locked(i) + timed_cold(i) + timed_table(i);
		sum += timed_split(i) + split_part(i) + timed_ifunc(i) + timed_deep(100);
		sum += try_longjmp(i) + data_inside(i);
	}
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, call_shared, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 4; i++) {
		if (fork() == 0)
			_exit(call_shared(NULL) != NULL);
		wait(NULL);
	}
	printf("%ld\n", sum);
}

static void naps(void)
{
	for (int i = 0; i < 3; i++) {
		slow_tail(20000);
		slow_import(30000);
		slow_pointer(40000);
	}
}

/* Waits for a byte of input first, so that start-up is not counted, and for more at the end. */
static OPAQUE void library(void)
{
	void *(*volatile allocate)(size_t) = malloc;
	size_t (*volatile length)(const char *) = strlen;
	char byte;

	free(allocate(1));
	if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) != 1)
		abort();
	for (long i = 0; i < 100; i++) {
		free(allocate(i + 1));
		length("ptool");
		timed_import(i);
		timed_tail(i);
	}
	_exit(write(STDOUT_FILENO, "done\n", 5) != 5 || read(STDIN_FILENO, &byte, 1) < 0);
}

static void *outlive(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	library();
	return NULL;
}

static void headless(void)
{
	static pthread_t main_thread, thread;

	main_thread = pthread_self();
	pthread_create(&thread, NULL, outlive, &main_thread);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "naps") == 0)
		naps();
	else if (argc > 1 && strcmp(argv[1], "library") == 0)
		library();
	else if (argc > 1 && strcmp(argv[1], "headless") == 0)
		headless();
	else
		shapes();
	return 0;
}
