/*
 * Usage: programs NAME...
 *
 * Loads those programs of programs.bpf.c, and "bare", which has no BTF. Prints their descriptors,
 * then answers each line "ORDER NUMBER [WORD]" on stdin with a number. See obey().
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/programs.skel.h"

#define THREADS_MAX 256
#define PAGE 4096
#define STORM_PERIOD_NS 200000

#define must(call)                           \
	({                                   \
		long value_ = (long)(call);  \
		if (value_ < 0)              \
			err(1, "%s", #call); \
		value_;                      \
	})

static struct programs_bpf *bpf;
static pthread_t threads[THREADS_MAX];
static int thread_count, pager;

static int load_bare(void)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = XDP_PASS },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return must(bpf_prog_load(BPF_PROG_TYPE_XDP, "bare", "Dual BSD/GPL", code, 2, NULL));
}

static long run_on_packets(int fd, int count)
{
	char packet[64] = {};
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet),
		    .repeat = count);

	must(bpf_prog_test_run_opts(fd, &run));
	return run.retval;
}

static void run_with(const struct bpf_program *program, __u64 argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	must(bpf_prog_test_run_opts(bpf_program__fd(program), &run));
}

static void *touch(void *page)
{
	run_with(bpf->progs.faulting, (uintptr_t)page);
	return NULL;
}

static void *meet(void *unused)
{
	run_with(bpf->progs.meeting, 0);
	return unused;
}

static char *new_pages(int count)
{
	char *pages = mmap(NULL, count * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages);
	madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
	return pages;
}

static long fault(int count)
{
	char *pages = new_pages(count);

	for (int i = 0; i < count; i++)
		touch(pages + i * PAGE);
	return count;
}

static long put_to_sleep(int count)
{
	char *pages = new_pages(count);
	struct uffdio_register area = { .range = { (uintptr_t)pages, count * PAGE },
					.mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffd_msg message;

	pager = must(syscall(SYS_userfaultfd, 0));
	must(ioctl(pager, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	must(ioctl(pager, UFFDIO_REGISTER, &area));
	for (thread_count = 0; thread_count < count && count <= THREADS_MAX; thread_count++) {
		must(-pthread_create(&threads[thread_count], NULL, touch,
				     pages + thread_count * PAGE));
		must(read(pager, &message, sizeof(message)));
	}
	return thread_count;
}

static long join(void)
{
	for (int i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return thread_count;
}

/* Returns how often the program ran, in timer interrupts too. */
__attribute__((noinline)) static void run_nesting(void)
{
	__asm__ volatile("nop");
}

static long nest(int count, bool wait)
{
	struct perf_event_attr timer = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(timer),
					 .sample_period = STORM_PERIOD_NS };
	__u64 before = bpf->bss->nesting_runs;
	LIBBPF_OPTS(bpf_uprobe_opts, own, .func_name = "run_nesting", .bpf_cookie = wait);
	struct bpf_link *in_task =
		bpf_program__attach_uprobe_opts(bpf->progs.nesting, 0, "/proc/self/exe", 0, &own);
	struct bpf_link *in_timer =
		bpf_program__attach_kprobe(bpf->progs.nesting, false, "perf_swevent_hrtimer");
	int fd;

	must(in_task && in_timer ? 0 : -1);
	fd = must(syscall(SYS_perf_event_open, &timer, 0, -1, -1, 0));
	while (count--) {
		run_nesting();
		/* Out of step with the timer, so that interrupts land everywhere, in any order. */
		for (volatile long pause = random() % 16; pause; pause--)
			;
	}
	close(fd);
	bpf_link__destroy(in_timer);
	bpf_link__destroy(in_task);
	return bpf->bss->nesting_runs - before;
}

static long call_hook(int count)
{
	if (!bpf->links.hook)
		bpf->links.hook = bpf_program__attach(bpf->progs.hook);
	while (count--)
		syscall(SYS_getpgid, 0);
	return bpf->bss->hook_runs;
}

static void *run_often(void *times)
{
	static char present = 1;

	for (long i = 0; i < (long)times; i++)
		run_with(bpf->progs.faulting, (uintptr_t)&present);
	return NULL;
}

/* Eight threads, which preempt each other where the kernel lets them. */
static long crowd(long times)
{
	for (thread_count = 0; thread_count < 8; thread_count++)
		must(-pthread_create(&threads[thread_count], NULL, run_often, (void *)times));
	join();
	return 8 * times;
}

static void *call_getpgid(void *times)
{
	for (long i = 0; i < (long)times; i++)
		syscall(SYS_getpgid, 0);
	return NULL;
}

static void *read_map(void *done)
{
	char value[4096];

	while (!*(volatile bool *)done)
		must(bpf_map_lookup_elem(bpf_map__fd(bpf->maps.bss), &(int){ 0 }, value));
	return NULL;
}

/* While a thread is preempted in a system call on a map, the kernel skips its CPU's kprobes. */
static long call_beside_map_reader(long times)
{
	pthread_t reader;
	bool done = false;

	must(-pthread_create(&reader, NULL, read_map, &done));
	for (thread_count = 0; thread_count < 4; thread_count++)
		must(-pthread_create(&threads[thread_count], NULL, call_getpgid, (void *)times));
	join();
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	pthread_join(reader, NULL);
	return 4 * times;
}

static long obey(const char *order, int number, const char *word)
{
	if (strcmp(order, "run") == 0) /* the descriptor in word; answers with its verdict */
		return run_on_packets(strtol(word, NULL, 10), number);
	if (strcmp(order, "pin") == 0)
		return must(bpf_obj_pin(number, word));
	if (strcmp(order, "hook") == 0)
		return call_hook(number);
	if (strcmp(order, "fault") == 0)
		return fault(number);
	if (strcmp(order, "sleep") == 0)
		return put_to_sleep(number);
	if (strcmp(order, "wake") == 0)
		return must(close(pager)) + join();
	if (strcmp(order, "nest") == 0 || strcmp(order, "storm") == 0)
		return nest(number, strcmp(order, "nest") == 0);
	if (strcmp(order, "maps") == 0)
		return call_beside_map_reader(number);
	if (strcmp(order, "crowd") == 0)
		return crowd(number);
	if (strcmp(order, "meet") != 0)
		errx(1, "unknown order %s", order);
	for (thread_count = 0; thread_count < 2; thread_count++)
		must(-pthread_create(&threads[thread_count], NULL, meet, NULL));
	return join();
}

int main(int argc, char **argv)
{
	char line[256];
	int target;

	bpf = programs_bpf__open();
	must(bpf ? 0 : -1);
	for (int i = 1; i < argc; i++) {
		struct bpf_program *program = bpf_object__find_program_by_name(bpf->obj, argv[i]);

		if (program)
			bpf_program__set_autoload(program, true);
	}
	must(programs_bpf__load(bpf));
	target = bpf_program__fd(bpf->progs.xdp_filter);
	if (target >= 0)
		must(bpf_map_update_elem(bpf_map__fd(bpf->maps.jumps), &(int){ 0 }, &target, 0));
	for (int i = 1; i < argc; i++) {
		struct bpf_program *program = bpf_object__find_program_by_name(bpf->obj, argv[i]);

		printf("%d ", program ? bpf_program__fd(program) : load_bare());
	}
	puts("");
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		const char *order = strtok(line, " \n"), *number = strtok(NULL, " \n");

		printf("%ld\n", obey(order, strtol(number, NULL, 10), strtok(NULL, "\n") ?: ""));
	}
	programs_bpf__destroy(bpf);
	return 0;
}
