/*
 * Spends CPU time in known places: hotspots MILLISECONDS [SECOND_PROGRAM]. Each phase runs until
 * its thread has used that much, so that a loaded machine takes no samples away. A thread and a
 * child take part. In the end it executes the second program, with the same time.
 */
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static long phase_ns;
static volatile unsigned long sink;

static long cpu_time_ns()
{
	timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

template <typename Work> static inline __attribute__((always_inline)) void phase(Work work)
{
	for (long end = cpu_time_ns() + phase_ns; cpu_time_ns() < end;) {
		for (int i = 0; i < 20000; i++)
			work();
	}
}

extern "C" APART void hot_leaf()
{
	phase([] { sink = sink + 1; });
}

extern "C" APART void hot_caller()
{
	hot_leaf();
	sink = 0;
}

namespace shapes
{
template <int sides> APART void polygon(int)
{
	phase([] { sink = sink + sides; });
}
} // namespace shapes

extern "C" APART void in_libraries()
{
	static char text[] = "31415926";
	timespec now;

	phase([&] {
		sink = strtoul(text, nullptr, 10) + strlen(text);
		clock_gettime(CLOCK_MONOTONIC, &now);
	});
}

extern "C" APART void in_kernel()
{
	phase([] { sink = getppid(); });
}

static void *thread_main(void *)
{
	pthread_setname_np(pthread_self(), "hot thread");
	shapes::polygon<3>(0);
	return nullptr;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 2)
		return 2;
	phase_ns = strtol(argv[1], nullptr, 10) * 1000000;
	if (fork() == 0) {
		shapes::polygon<4>(0);
		_exit(0);
	}
	if (pthread_create(&thread, nullptr, thread_main, nullptr))
		return 1;
	hot_caller();
	in_libraries();
	in_kernel();
	pthread_join(thread, nullptr);
	wait(nullptr);
	if (argc > 2)
		execl(argv[2], argv[2], argv[1], nullptr);
	return argc > 2;
}
