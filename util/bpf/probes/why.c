/* The scheduler's, interrupts' and locks' events, and the timer samples, for --why. */
#include "util/bpf/probes/probes.h"

#include <linux/perf_event.h>

#include "bpf_skel/core/why_shared.h"
#include "util/base/error.h"
#include "util/base/text.h"
#include "util/bpf/load/kernel_btf.h"
#include "util/bpf/load/support.h"
#include "util/perf/counters/open.h"

/* x86 has the events NAME_entry and NAME_exit for each of these, as far as its kernel uses them. */
static const char *const vectors[] = {
	"local_timer", "reschedule", "call_function", "call_function_single", "irq_work",
};

/* The first thing that a task calls when it is back on a CPU. Most compilers make a clone of it. */
static const char *const resume_functions[] = { "finish_task_switch.isra.0", "finish_task_switch" };

/* A call of a kernel function leaves the user stack as it is, so that can be taken at its end. */
static bool calls_span_user_code(const struct object *object)
{
	return object_has_probe(object, PROBE_USER) || object_has_probe(object, PROBE_EVENTS);
}

static bool has_resume_event(void)
{
	return kernel_btf_tracepoint("sched_exit_tp") > 0;
}

void why_choose_programs(const struct object *object)
{
	const struct tracker_bpf *skeleton = object->skeleton;
	struct bpf_program *const programs[] = {
		skeleton->progs.ptool_switch,  skeleton->progs.ptool_waking,
		skeleton->progs.ptool_wakeup,  skeleton->progs.ptool_irq_in,
		skeleton->progs.ptool_irq_out, skeleton->progs.ptool_vector_in,
		skeleton->progs.ptool_soft_in, skeleton->progs.ptool_soft_out,
		skeleton->progs.ptool_lock_in, skeleton->progs.ptool_lock_out,
		skeleton->progs.ptool_sample,
	};

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		object_want_program(programs[i]);
	if (calls_span_user_code(object))
		object_want_program(has_resume_event() ? skeleton->progs.ptool_resume
						       : skeleton->progs.ptool_resume_kp);
}

static int attach_event(struct tracker *tracker, const char *event,
			const struct bpf_program *program)
{
	int link = tracker_keep(tracker, bpf_raw_tracepoint_open(event, bpf_program__fd(program)));

	return link < 0 ? link : 0;
}

/* The exit goes first, so that no interrupt begins and never ends. */
static int attach_interrupt(struct tracker *tracker, const char *name,
			    const struct bpf_program *entry, const struct bpf_program *exit)
{
	autofree char *entry_event = text_format("%s_entry", name);
	autofree char *exit_event = text_format("%s_exit", name);
	int err = entry_event && exit_event ? attach_event(tracker, exit_event, exit) : -ENOMEM;

	if (err)
		return err;
	return attach_event(tracker, entry_event, entry);
}

static int attach_interrupts(struct tracker *tracker)
{
	const struct tracker_bpf *skeleton = tracker->object.skeleton;
	const struct bpf_program *hard_exit = skeleton->progs.ptool_irq_out;
	int err = attach_interrupt(tracker, "irq_handler", skeleton->progs.ptool_irq_in, hard_exit);

	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		err = attach_interrupt(tracker, vectors[i], skeleton->progs.ptool_vector_in,
				       hard_exit);
		if (err && err != -ENOENT)
			return err;
	}
	return attach_interrupt(tracker, "softirq", skeleton->progs.ptool_soft_in,
				skeleton->progs.ptool_soft_out);
}

static int attach_scheduler(struct object *object)
{
	const struct tracker_bpf *skeleton = object->skeleton;
	int err = object_attach_tracepoint(object, skeleton->progs.ptool_waking, "sched_waking");

	if (err)
		return err;
	err = object_attach_tracepoint(object, skeleton->progs.ptool_wakeup, "sched_wakeup");
	if (err)
		return err;
	return object_attach_tracepoint(object, skeleton->progs.ptool_switch, "sched_switch");
}

static int attach_resume(struct tracker *tracker)
{
	const struct tracker_bpf *skeleton = tracker->object.skeleton;
	int err = -ENOENT;

	if (has_resume_event())
		return attach_event(tracker, "sched_exit_tp", skeleton->progs.ptool_resume);
	for (size_t i = 0; err && i < ARRAY_SIZE(resume_functions); i++)
		err = tracker_keep_link(tracker,
					bpf_program__attach_kprobe(skeleton->progs.ptool_resume_kp,
								   false, resume_functions[i]));
	return err;
}

static int attach_timer(struct tracker *tracker, int cpu)
{
	static const struct counter timer = { .name = "cpu-clock" };
	const struct perf_event_attr attr = { .size = sizeof(attr),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = SAMPLE_PERIOD_NS,
					      .exclude_idle = true };
	int program = bpf_program__fd(tracker->object.skeleton->progs.ptool_sample);
	int event = tracker_keep(tracker, counter_open(&timer, &attr, -1, cpu, -1));
	int link;

	/* That CPU is offline. */
	if (event == -ENODEV)
		return 0;
	if (event < 0)
		return fail_context(event, "--why");
	link = tracker_keep(tracker, bpf_link_create(program, event, BPF_PERF_EVENT, NULL));
	return link < 0 ? support_fail(link, "take samples for --why") : 0;
}

static int check_probes(const struct probe_set *probes)
{
	vec_for_each(probe, &probes->probes) {
		if (probe_is_keyed(probe))
			return fail(
				EINVAL,
				"--why follows one thread, and the calls of %s can end in another; time them in a run without --why",
				probe->name);
	}
	return 0;
}

int why_attach_first(struct tracker *tracker)
{
	struct object *object = &tracker->object;
	int err = check_probes(object->config->probes);

	if (err)
		return err;
	err = attach_scheduler(object);
	if (err)
		return support_fail(err, "follow the scheduler for --why");
	err = attach_interrupts(tracker);
	if (err)
		return support_fail(err, "follow interrupts for --why");
	err = attach_event(tracker, "contention_end", object->skeleton->progs.ptool_lock_out);
	if (err)
		return support_fail(err, "follow kernel locks for --why");
	err = calls_span_user_code(object) ? attach_resume(tracker) : 0;
	if (err)
		return support_fail(err, "take the user stacks of waits for --why");
	for (uint32_t cpu = 0; !err && cpu < object->settings.cpus; cpu++)
		err = attach_timer(tracker, (int)cpu);
	return err;
}

int why_attach_last(struct tracker *tracker)
{
	int err = attach_event(tracker, "contention_begin",
			       tracker->object.skeleton->progs.ptool_lock_in);

	return err ? support_fail(err, "follow kernel locks for --why") : 0;
}
