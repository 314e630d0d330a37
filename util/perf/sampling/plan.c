#include "util/perf/sampling/plan.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/perf/counters/counter.h"
#include "util/perf/counters/open.h"
#include "util/perf/sampling/pt.h"

#define DEFAULT_FREQUENCY 4000

/* The kernel stretches a shorter period of a clock, but does not say so in the samples. */
#define CLOCK_PERIOD_MIN_NS 10000

/* As a mask of PERF_REG_*: all that the kernel gives, which on x86-64 is no data segment. */
#ifdef __x86_64__
#define USER_REGISTERS 0xff0fff
#else
#define USER_REGISTERS 0x1ffffffff
#endif

static int add_default_event(struct plan *plan, counter_list *events)
{
	plan->lacks_pmu = !counters_have_pmu();
	return counters_parse(PMU_ROOT, plan->lacks_pmu ? "cpu-clock" : "cycles", events);
}

static uint64_t choose_frequency(uint64_t wanted)
{
	int64_t limit;

	if (wanted && wanted != SAMPLING_FREQUENCY_MAX)
		return wanted;
	if (file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &limit))
		return DEFAULT_FREQUENCY;
	if (wanted == SAMPLING_FREQUENCY_MAX)
		return limit;
	return MIN(limit, DEFAULT_FREQUENCY);
}

static bool is_clock(const struct counter *counter)
{
	return counter_is(counter, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
	       counter_is(counter, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

/* As in perf, each hit is a sample by default. It has the fields, and may weigh more than 1. */
static void plan_tracepoint(struct perf_event_attr *attr, const struct sampling_options *options)
{
	attr->sample_type |= PERF_SAMPLE_RAW;
	if (!attr->sample_period && !options->frequency)
		attr->sample_period = options->period ?: 1;
	if (attr->sample_period == 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void plan_stack_copies(struct perf_event_attr *attr, uint32_t bytes)
{
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = USER_REGISTERS;
	attr->sample_stack_user = bytes;
	attr->exclude_callchain_user = 1;
}

static int plan_samples(struct planned_event *event, const struct sampling_options *options)
{
	struct perf_event_attr *attr = &event->attr;

	if (event->counter->uncore)
		return fail(EINVAL, "%s cannot take samples; add the N modifier to count it",
			    event->counter->name);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		plan_tracepoint(attr, options);
	if (!attr->sample_period) {
		attr->freq = !options->period;
		attr->sample_period = options->period ?: choose_frequency(options->frequency);
	}
	/*
	 * A clock's frequency is a fixed period, which the samples then need not repeat. One that
	 * is too high is left for the kernel to refuse.
	 */
	if (is_clock(event->counter) && attr->freq &&
	    attr->sample_freq <= choose_frequency(SAMPLING_FREQUENCY_MAX)) {
		attr->freq = 0;
		attr->sample_period = NS_PER_SEC / attr->sample_freq;
	}
	if (is_clock(event->counter) && !attr->freq && attr->sample_period < CLOCK_PERIOD_MIN_NS)
		return fail(ERANGE,
			    "%s samples at most every %d ns; give a larger -c or a lower -F",
			    event->counter->name, CLOCK_PERIOD_MIN_NS);
	/* Not with a fixed period: a software event would then sample every occurrence. */
	if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (options->call_chains)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (options->stack_bytes)
		plan_stack_copies(attr, options->stack_bytes);
	return 0;
}

/* A group runs where its leader does. */
static int choose_cpus(struct planned_event *event, const struct counter *leader,
		       const struct tasks *tasks, const struct cpuset *cpus)
{
	/* A task that is sampled on one CPU may have mapped its code on another. */
	bool narrowed = tasks->has_cpus && !leader->uncore && event->role != ROLE_TRACKS;

	if (event->counter->uncore && !leader->uncore)
		return fail(EINVAL, "%s cannot be in a group with %s; take it out of the braces",
			    event->counter->name, leader->name);
	event->whole_cpus = leader->uncore || tasks->scope == TASKS_ALL;
	cpuset_for_each(cpu, cpus) {
		if ((!leader->has_cpus || cpuset_has(&leader->cpus, cpu)) &&
		    (!narrowed || cpuset_has(&tasks->cpus, cpu)))
			cpuset_add(&event->cpus, cpu);
	}
	if (!cpuset_count(&event->cpus))
		return fail(ENODEV, "%s runs on none of the chosen CPUs; see %s/%s", leader->name,
			    PMU_ROOT, leader->pmu);
	return 0;
}

static enum event_role role_of(const struct counter *counter)
{
	if (counter->counts_only)
		return ROLE_COUNTS;
	return strcmp(counter->pmu, PT_PMU) == 0 ? ROLE_TRACES : ROLE_SAMPLES;
}

static void plan_turns(struct planned_event *event, bool from_exec, const struct cpuset *cpus)
{
	const struct counter *counter = event->counter;

	/* Apart from an uncore one, a PMU that lists CPUs is that of a kind of core. */
	event->takes_turns =
		!event->whole_cpus && (counter_is_hardware(counter) || counter->has_cpus);
	event->has_timer = event->takes_turns && cpuset_count(&event->cpus) < cpuset_count(cpus);
	event->timer = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = PERFDATA_ATTR_SIZE,
		.config = PERF_COUNT_SW_DUMMY,
		.read_format = COUNTER_READ_FORMAT,
		.disabled = 1,
		.inherit = event->attr.inherit,
		.inherit_thread = event->attr.inherit_thread,
		.enable_on_exec = from_exec,
		.exclude_kernel = 1,
	};
}

static int plan_event(struct planned_event *event, const struct sampling_options *options,
		      const struct tasks *tasks, const struct cpuset *cpus)
{
	const struct counter *leader = &options->events.items[event->counter->leader];
	struct perf_event_attr *attr = &event->attr;
	bool from_exec = tasks->scope == TASKS_COMMAND && !options->delayed;
	int err = choose_cpus(event, leader, tasks, cpus);

	if (err)
		return err;
	*attr = event->counter->attr;
	attr->size = PERFDATA_ATTR_SIZE;
	attr->sample_type = DATAFILE_SAMPLE_TYPE;
	attr->sample_id_all = 1;
	/* Newer kernels ask for privilege even if no sample could have a kernel chain. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->read_format = PERF_FORMAT_LOST;
	attr->disabled = event->counter == leader;
	attr->inherit = !event->whole_cpus;
	attr->inherit_thread = attr->inherit && tasks->no_inherit;
	attr->enable_on_exec = attr->disabled && attr->inherit && from_exec;
	if (event->role == ROLE_SAMPLES)
		return plan_samples(event, options);
	attr->freq = 0;
	attr->sample_period = event->role != ROLE_COUNTS;
	if (event->role == ROLE_COUNTS) {
		attr->read_format = COUNTER_READ_FORMAT;
		plan_turns(event, from_exec, cpus);
	}
	if (event->role == ROLE_TRACES)
		pt_complete(PMU_ROOT, event->counter, attr);
	return 0;
}

static int add_event(struct plan *plan, enum event_role role, struct sampling_options *options,
		     const struct tasks *tasks, const struct cpuset *cpus)
{
	struct planned_event *event = vec_add(&plan->events);

	if (!event)
		return -ENOMEM;
	event->counter = &options->events.items[plan->events.count - 1];
	event->role = role;
	return plan_event(event, options, tasks, cpus);
}

/*
 * Every fork copies each event, so a dummy is added only where the first event won't do: it misses
 * some CPUs or threads, or the sideband has to start well before the samples.
 */
static bool needs_dummy(const struct plan *plan, const struct tasks *tasks,
			const struct cpuset *cpus)
{
	const struct planned_event *first = plan->events.items;

	return first->role != ROLE_SAMPLES || tasks->scope == TASKS_ALL || tasks->tids.count ||
	       cpuset_count(&first->cpus) < cpuset_count(cpus);
}

static int add_dummy(struct plan *plan, struct sampling_options *options, const struct tasks *tasks,
		     const struct cpuset *cpus)
{
	int err = counters_parse(PMU_ROOT, "dummy:u", &options->events);

	/* The list may have moved. */
	vec_for_each(event, &plan->events)
		event->counter = &options->events.items[event - plan->events.items];
	if (err)
		return err;
	return add_event(plan, ROLE_TRACKS, options, tasks, cpus);
}

static int find_roles(struct plan *plan, const struct sampling_options *options)
{
	vec_for_each(event, &plan->events) {
		plan->has_counters |= event->role == ROLE_COUNTS;
		if (event->role == ROLE_TRACKS)
			plan->sideband = event;
		if (event->role == ROLE_TRACES && plan->tracer)
			return fail(EINVAL, "only one " PT_PMU " event can be recorded; drop one");
		if (event->role == ROLE_TRACES)
			plan->tracer = event;
	}
	plan->sideband = plan->sideband ?: plan->events.items;
	if (options->read_interval_ns && !plan->has_counters)
		return fail(
			EINVAL,
			"--stat-read-interval has no counter to read; add one with the N modifier, as in -e cpu-clock,msr/tsc/N");
	return 0;
}

static void complete(struct plan *plan, const struct sampling_options *options,
		     const struct tasks *tasks)
{
	vec_for_each(event, &plan->events) {
		struct perf_event_attr *attr = &event->attr;

		/* With listed tasks, the id also tells apart two copies of one event. */
		if (plan->events.count > 1 || tasks->scope == TASKS_LISTED)
			attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
		/* A trace can be dated only on the default clock, which follows the TSC. */
		attr->use_clockid = !plan->tracer;
		attr->clockid = attr->use_clockid ? CLOCK_MONOTONIC : 0;
		if (event != plan->sideband)
			continue;
		attr->mmap = attr->mmap2 = attr->build_id = 1;
		/* perf reads a binary's unwind tables through its mapping of them. */
		attr->mmap_data = options->stack_bytes != 0;
		attr->comm = attr->comm_exec = attr->task = attr->ksymbol = 1;
		attr->context_switch = plan->tracer != NULL;
	}
}

int plan_make(struct plan *plan, struct sampling_options *options, const struct tasks *tasks,
	      const struct cpuset *cpus)
{
	counter_list *counters = &options->events;
	int err;

	if (!counters->count) {
		err = add_default_event(plan, counters);
		if (err)
			return err;
	}
	err = hybrid_expand(PMU_ROOT, tasks->has_cpus ? &tasks->cpus : cpus, counters);
	for (size_t i = 0; !err && i < counters->count; i++)
		err = add_event(plan, role_of(&counters->items[i]), options, tasks, cpus);
	if (!err && needs_dummy(plan, tasks, cpus))
		err = add_dummy(plan, options, tasks, cpus);
	if (err)
		return err;
	err = find_roles(plan, options);
	if (err)
		return err;
	complete(plan, options, tasks);
	return 0;
}

int plan_fit_kernel(struct plan *plan)
{
	/* These came with Linux 5.1, 5.12, 5.13 and 6.0. */
	const struct perf_event_attr ksymbols = { .ksymbol = 1 };
	const struct perf_event_attr build_ids = { .build_id = 1 };
	const struct perf_event_attr threads_only = { .inherit = 1, .inherit_thread = 1 };
	const struct perf_event_attr loss_counts = { .read_format = PERF_FORMAT_LOST };
	bool has_build_ids = counters_kernel_knows(build_ids);
	bool has_loss_counts = counters_kernel_knows(loss_counts);

	if (!counters_kernel_knows(ksymbols))
		return fail(ENOTSUP, "recording needs Linux 5.1 or later; use perf record here");
	vec_for_each(event, &plan->events) {
		if (event->attr.inherit_thread && !counters_kernel_knows(threads_only))
			return fail(
				ENOTSUP,
				"--no-inherit needs Linux 5.13 or later; leave it out, and sort the report by pid");
		if (!has_build_ids)
			event->attr.build_id = 0;
		if (!has_loss_counts)
			event->attr.read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	}
	return 0;
}

bool plan_leave_kernel_out(struct planned_event *event)
{
	struct counter *counter = event->counter;
	char *name;

	if (counter->mode_given || event->whole_cpus || event->attr.exclude_kernel ||
	    event->attr.type == PERF_TYPE_TRACEPOINT)
		return false;
	name = text_format("%s%su", counter->name, strpbrk(counter->name, ":/") ? "" : ":");
	if (!name)
		return false;
	free(counter->name);
	counter->name = name;
	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	event->attr.exclude_callchain_kernel = 1;
	return true;
}

bool plan_sees_kernel(const struct plan *plan)
{
	vec_for_each(event, &plan->events) {
		if (event->role != ROLE_COUNTS && !event->attr.exclude_kernel)
			return true;
	}
	return false;
}

void plan_clear(struct plan *plan)
{
	vec_free(&plan->events);
}
