#include "util/perf/counters/open.h"

#include <glob.h>
#include <limits.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/sys/sys.h"

bool counters_kernel_knows(struct perf_event_attr attr)
{
	/*
	 * The kernel checks the attribute first, and then fails at this group, which is not open.
	 */
	const int no_such_group = INT_MAX;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.size = sizeof(attr);
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = 1;
	return sys_perf_event_open(&attr, 0, -1, no_such_group) != -EINVAL;
}

int counters_paranoia(void)
{
	int64_t level;

	if (file_read_number("/proc/sys/kernel/perf_event_paranoid", &level))
		return INT_MAX;
	return level;
}

static int open_hardware_event(enum perf_hw_id event)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = event,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return sys_perf_event_open(&attr, 0, -1, -1);
}

bool counters_have_instructions(void)
{
	autoclose int fd = open_hardware_event(PERF_COUNT_HW_INSTRUCTIONS);

	return fd >= 0;
}

bool counters_have_pmu(void)
{
	autoclose int fd = open_hardware_event(PERF_COUNT_HW_CPU_CYCLES);
	scoped(globfree) glob_t found = {};

	if (fd != -EACCES && fd != -EPERM)
		return fd >= 0;
	return glob(PMU_ROOT "/{cpu,*/cpus}", GLOB_BRACE, NULL, &found) == 0;
}

static int explain_refusal(int errnum, const struct perf_event_attr *attr, pid_t pid)
{
	int level = counters_paranoia();
	const char *what = "it";
	int needed = 2;

	if (pid == -1) {
		what = "watching whole CPUs";
		needed = 0;
	} else if (!attr->exclude_kernel) {
		what = "watching the kernel";
		needed = 1;
	}
	/* A level above 2 is an addition of Debian's and Ubuntu's. */
	if (level > 2 && capability_held(CAP_PERFMON) && !capability_held(CAP_SYS_ADMIN))
		return fail(
			errnum,
			"at kernel.perf_event_paranoid=%d this kernel takes CAP_SYS_ADMIN only; use sudo, or sysctl kernel.perf_event_paranoid=2",
			level);
	if (capability_held(CAP_PERFMON))
		return fail(
			errnum,
			"%m; allow perf_event_open in the seccomp profile or security policy, and run ptool outside user namespaces");
	if (level > needed && geteuid())
		return fail(
			errnum,
			"%s needs CAP_PERFMON; use sudo, or sysctl kernel.perf_event_paranoid=%d (it is %d)",
			what, needed, level);
	if (geteuid())
		return fail(errnum, "%m; use sudo, or grant CAP_PERFMON");
	return fail(
		errnum,
		"%m; grant CAP_PERFMON, and allow perf_event_open in the container's seccomp profile");
}

static int explain_unsupported(int errnum, const struct counter *counter,
			       const struct perf_event_attr *attr, pid_t pid, int group_fd)
{
	int64_t rate;

	if (counter_is_hardware(counter) && !counters_have_pmu())
		return fail(errnum,
			    "this machine has no PMU, as most virtual ones don't; use cpu-clock");
	if (errnum == ENOENT &&
	    counter_is(counter, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES))
		return fail(errnum, "it needs Linux 5.13; count context-switches instead");
	if (counter->uncore && pid != -1)
		return fail(errnum, "%s counts for whole CPUs, not for tasks; add -a",
			    counter->pmu);
	if (attr->freq && !file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &rate) &&
	    attr->sample_freq > (uint64_t)rate)
		return fail(
			errnum,
			"the kernel allows %lld samples a second; ask for fewer, or raise kernel.perf_event_max_sample_rate",
			(long long)rate);
	if (attr->precise_ip)
		return fail(errnum, "its PMU is not that precise; use fewer p modifiers");
	if (errnum != ENOENT && *counter->pmu && counter->mode_given)
		return fail(errnum, "%s may not tell user from kernel mode; leave out u and k",
			    counter->pmu);
	if (errnum != ENOENT && *counter->pmu && attr->sample_period)
		return fail(errnum, "%s may be unable to sample; add the N modifier to count it",
			    counter->pmu);
	if (errnum != ENOENT && group_fd >= 0)
		return fail(errnum, "it does not fit in its group; take it out of the braces");
	return fail(errnum, "this machine cannot count it (%m); choose another event");
}

static int explain(int errnum, const struct counter *counter, const struct perf_event_attr *attr,
		   pid_t pid, int group_fd)
{
	switch (errnum) {
	case EACCES:
	case EPERM:
		return explain_refusal(errnum, attr, pid);
	case ENOENT:
	case EINVAL:
	case EOPNOTSUPP:
		return explain_unsupported(errnum, counter, attr, pid, group_fd);
	case ENODEV:
		return fail(errnum, "a CPU is offline, or lacks this event; choose others with -C");
	case ENOSYS:
		return fail(errnum,
			    "the kernel has no perf events; use one with CONFIG_PERF_EVENTS");
	case EMFILE:
		return fail(errnum, "%m; raise the hard limit of ulimit -n");
	case EBUSY:
		return fail(errnum, "its PMU is in exclusive use; stop the other profiler");
	case ESRCH:
		return fail(errnum, "task %d has exited", pid);
	default:
		return fail(errnum, "%m");
	}
}

int counter_open(const struct counter *counter, const struct perf_event_attr *attr, pid_t pid,
		 int cpu, int group_fd)
{
	int fd = sys_perf_event_open(attr, pid, cpu, group_fd);

	if (fd == -EMFILE && descriptors_raise_limit())
		fd = sys_perf_event_open(attr, pid, cpu, group_fd);
	if (fd >= 0)
		return fd;
	explain(-fd, counter, attr, pid, group_fd);
	return fail_context(fd, "cannot open %s", counter->name);
}

int counter_read(int fd, struct counter_reading *reading)
{
	ssize_t got = read(fd, reading, sizeof(*reading));

	if (got != sizeof(*reading))
		return fail(got < 0 ? errno : ENODATA, "cannot read a counter: %m");
	return 0;
}
