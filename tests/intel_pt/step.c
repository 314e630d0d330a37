/*
 * step COMMAND...: single-steps a program, and prints "ADDRESS SIZE KIND" for each instruction and
 * then, after an empty line, its /proc/PID/maps. Capstone gives the kinds, so that the tests do not
 * rest on the decoder's own idea of them.
 */
#include <capstone.h>
#include <elf.h>
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *kind_of(csh capstone, const cs_insn *insn)
{
	bool direct = insn->detail->x86.operands[0].type == X86_OP_IMM;

	switch (insn->id) {
	case X86_INS_SYSCALL:
		return "syscall";
	case X86_INS_RET:
		return "return";
	case X86_INS_CALL:
		return direct ? "call" : "indirect-call";
	case X86_INS_JMP:
		return direct ? "other" : "indirect-jump";
	default:
		return cs_insn_group(capstone, insn, X86_GRP_JUMP) ? "conditional" : "other";
	}
}

static void print_instruction(csh capstone, cs_insn *insn, pid_t pid, uint64_t ip)
{
	long words[] = { ptrace(PTRACE_PEEKTEXT, pid, ip, NULL),
			 ptrace(PTRACE_PEEKTEXT, pid, ip + sizeof(long), NULL) };
	const uint8_t *code = (const uint8_t *)words;
	size_t size = sizeof(words);
	uint64_t address = ip;

	/* What Capstone does not know is a vector instruction. */
	if (cs_disasm_iter(capstone, &code, &size, &address, insn))
		printf("%lx %u %s\n", ip, insn->size, kind_of(capstone, insn));
	else
		printf("%lx 0 other\n", ip);
}

static void print_maps(pid_t pid)
{
	char line[4096];

	snprintf(line, sizeof(line), "/proc/%d/maps", pid);

	FILE *maps = fopen(line, "r");

	if (!maps)
		err(1, "%s", line);
	putchar('\n');
	while (fgets(line, sizeof(line), maps))
		fputs(line, stdout);
	fclose(maps);
}

/* The vDSO is in no file, and whether libc calls it at the start depends on libc and the kernel. */
static void hide_vdso(pid_t pid)
{
	long *word = (long *)ptrace(PTRACE_PEEKUSER, pid, offsetof(struct user, regs.rsp), NULL);
	long type;

	/* The stack holds argc, two lists that end in NULL (argv, the environment), and auxv. */
	word += 1 + ptrace(PTRACE_PEEKDATA, pid, word, NULL) + 1;
	while (ptrace(PTRACE_PEEKDATA, pid, word, NULL))
		word++;
	for (word++; (type = ptrace(PTRACE_PEEKDATA, pid, word, NULL)) != AT_NULL; word += 2)
		if (type == AT_SYSINFO_EHDR && ptrace(PTRACE_POKEDATA, pid, word, (long)AT_IGNORE))
			err(1, "cannot hide the vDSO");
}

static pid_t start(char **argv)
{
	cpu_set_t here;
	int status;

	/* Tracer and tracee take turns, which is much quicker on one CPU. */
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);

	pid_t pid = fork();

	if (!pid) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execv(argv[0], argv);
		err(1, "%s", argv[0]);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status) ||
	    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL))
		errx(1, "cannot trace %s", argv[0]);
	hide_vdso(pid);
	return pid;
}

int main(int argc, char **argv)
{
	uint64_t last_ip = 0;
	csh capstone;
	int status;

	if (argc < 2 || cs_open(CS_ARCH_X86, CS_MODE_64, &capstone))
		errx(1, "usage: step COMMAND...");
	cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);

	cs_insn *insn = cs_malloc(capstone);
	pid_t pid = start(argv + 1);

	do {
		uint64_t ip = ptrace(PTRACE_PEEKUSER, pid, offsetof(struct user, regs.rip), NULL);

		/* A REP instruction stops once per round, but is one instruction to the trace. */
		if (ip != last_ip)
			print_instruction(capstone, insn, pid, ip);
		last_ip = ip;
		if (ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL) || waitpid(pid, &status, 0) < 0)
			err(1, "cannot step");
		if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
			errx(1, "%s got a signal", argv[1]);
	} while (status >> 16 != PTRACE_EVENT_EXIT);
	print_maps(pid);
	return 0;
}
