/* What "ptool check" asks about perf events. */
#include "util/perf/counters/open.h"

#include <sched.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/scope.h"

/* The highest perf_event_paranoid at which users may open events. Debian's default is 3. */
#define PARANOIA_FOR_USERS 2

static int try_event(const char *text, pid_t pid, int cpu)
{
	scoped(counters_clear) counter_list list = {};
	autoclose int fd = -1;
	struct perf_event_attr attr;
	int err = counters_parse(PMU_ROOT, text, &list);

	if (err)
		return err;
	attr = list.items->attr;
	attr.disabled = 1;
	attr.sample_period = list.items->counts_only ? 0 : NS_PER_MS;
	fd = counter_open(list.items, &attr, pid, cpu, -1);
	return fd < 0 ? fd : 0;
}

int available_hardware_events(void)
{
	if (!counters_have_pmu())
		return fail(
			ENODEV,
			"this machine has no PMU; use cpu-clock, or have the hypervisor pass the PMU through");
	return try_event("cycles:u", 0, -1);
}

int available_software_events(void)
{
	return try_event("cpu-clock:u", 0, -1);
}

int available_kernel_sampling(void)
{
	return try_event("cpu-clock", 0, -1);
}

int available_cpu_sampling(void)
{
	return try_event("cpu-clock", -1, sched_getcpu());
}

int available_intel_pt(void)
{
	if (access(PMU_ROOT "/" PT_PMU, F_OK))
		return fail(
			ENODEV,
			"this machine has no Intel PT; record on an Intel CPU outside a virtual machine");
	return try_event("intel_pt//uN", 0, -1);
}

int available_sampling_without_root(void)
{
	int level = counters_paranoia();

	if (level > PARANOIA_FOR_USERS)
		return fail(
			EACCES,
			"perf events are closed to users; set sysctl kernel.perf_event_paranoid=%d",
			PARANOIA_FOR_USERS);
	if (geteuid() == 0)
		return 0;
	return available_software_events();
}
