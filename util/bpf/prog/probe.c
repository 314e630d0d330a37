#include "util/bpf/prog/probe.h"

#include <string.h>

#include "util/base/error.h"
#include "util/bpf/load/support.h"
#include "util/bpf/tracker/links.h"
#include "util/stats/multiplex.h"

static void choose_programs(const struct object *object)
{
	object_want_program(object->skeleton->progs.ptool_prog_in);
	object_want_program(object->skeleton->progs.ptool_prog_out);
}

static int load_tracker(struct prog_probes *probes)
{
	int err;

	probes->config.probes = &probes->programs;
	probes->config.counter_mask = prog_metrics_event_mask(probes->events->metrics);
	err = tracker_load(&probes->tracker, &probes->config, choose_programs);
	if (err)
		return err;
	probes->loaded = true;
	err = prog_probes_set_events(probes);
	if (err)
		return err;
	return probes->started ? tracker_start(&probes->tracker) : 0;
}

static int explain(int err, const struct loaded_prog *prog)
{
	if (err == -EPERM || err == -ENOMEM || err == -EMFILE)
		return support_fail(err, "attach to a BPF program");
	if (err == -EBUSY)
		return fail(EOPNOTSUPP, "an extension program replaces it");
	if (err == -EINVAL && prog->type == BPF_PROG_TYPE_TRACING)
		return fail(EOPNOTSUPP, "this kernel cannot attach to a tracing program");
	return fail(EOPNOTSUPP, "the kernel refuses to attach to it (%s)", strerror(-err));
}

static int add_site(struct prog_probes *probes, const struct loaded_prog *prog)
{
	struct probe *probe = probe_set_add(&probes->programs, PROBE_PROGRAM, prog->name);

	if (!probe || vec_push(&probes->errors, -EAGAIN))
		return -ENOMEM;
	probe->program_id = prog->id;
	return object_add_sites(&probes->tracker.object, probes->programs.probes.count - 1);
}

static int attach(struct prog_probes *probes, const struct loaded_prog *prog)
{
	const struct program_target target = { .btf_id = prog->function_id, .owner_fd = prog->fd };
	scoped(program_pair_close) struct program_pair programs = { -1, -1 };
	const struct object *object = &probes->tracker.object;
	struct tracker_bpf *skeleton = object->skeleton;
	size_t site = object->sites.count;
	int err;

	err = trampoline_load(object, skeleton->progs.ptool_prog_in, skeleton->progs.ptool_prog_out,
			      target, &programs);
	if (err)
		return err;
	err = add_site(probes, prog);
	if (err)
		return err;
	err = trampoline_attach(&probes->tracker, &object->sites.items[site], &programs);
	probes->errors.items[site] = err;
	if (err)
		return err;
	skeleton->bss->site_is_attached[site] = true;
	probes->attached++;
	return 0;
}

int prog_probes_attach(struct prog_probes *probes, const struct loaded_prog *prog)
{
	int err;

	if (!*prog->function)
		return fail(EOPNOTSUPP, "it was loaded without BTF");
	if (!prog->jited)
		return fail(EOPNOTSUPP, "it is not JIT-compiled");
	if (probes->programs.probes.count == probes->config.programs_max)
		return fail(EOPNOTSUPP, "ptool attaches to at most %u programs",
			    probes->config.programs_max);
	err = probes->loaded ? 0 : load_tracker(probes);
	if (err)
		return err;
	err = attach(probes, prog);
	return err ? explain(err, prog) : 0;
}

int prog_probes_set_events(struct prog_probes *probes)
{
	const struct prog_events *events = probes->events;
	int map;

	if (!probes->loaded || !probes->config.counter_mask)
		return 0;
	map = bpf_map__fd(probes->tracker.object.skeleton->maps.counters);
	for (uint32_t i = 0; i < events->metrics->count * events->cpu_count; i++) {
		if (events->events[i].fd < 0)
			bpf_map_delete_elem(map, &i);
		else if (bpf_map_update_elem(map, &i, &events->events[i].fd, BPF_ANY))
			return fail(errno, "cannot read %s from BPF: %m; choose another event",
				    events->metrics->items[i / events->cpu_count].name);
	}
	return 0;
}

int prog_probes_start(struct prog_probes *probes)
{
	probes->started = true;
	return probes->loaded ? tracker_start(&probes->tracker) : 0;
}

int prog_probes_poll(struct prog_probes *probes)
{
	return probes->loaded ? tracker_poll(&probes->tracker) : 0;
}

int prog_probes_stop(struct prog_probes *probes)
{
	return probes->loaded ? tracker_stop(&probes->tracker) : 0;
}

int prog_add_counter(struct series *series, const char *name, uint64_t value, double share)
{
	struct series_counter *counter = vec_add(&series->counters);

	if (!counter)
		return -ENOMEM;
	*counter = (struct series_counter){ strdup(name), value, share };
	return counter->name ? 0 : fail_nomem();
}

static int add_metric(const struct prog_events *events, size_t index, struct series_row *row)
{
	const struct counter *metric = &events->metrics->items[index];
	struct multiplex_sum sum = {};

	for (unsigned int cpu = 0; cpu < events->cpu_count; cpu++) {
		const struct prog_event *event = &events->events[index * events->cpu_count + cpu];
		const struct cpu_sums *sums = &row->cpus[cpu];
		uint64_t value = sums->counters[index];

		if (prog_metric_is_clock(metric))
			value = sums->total_ns;
		else if (prog_metric_is_switches(metric))
			value = sums->switches;
		multiplex_add(&sum, value, sums->runs, event->enabled_ns, event->running_ns);
	}
	return prog_add_counter(&row->series, metric->name, sum.value, multiplex_sum_share(&sum));
}

int prog_probes_take(struct prog_probes *probes, bool last, struct result *result)
{
	int err;

	if (!probes->loaded)
		return 0;
	err = last ? 0 : tracker_collect(&probes->tracker);
	if (err)
		return err;
	for (size_t program = 0; program < probes->programs.probes.count; program++) {
		struct series_row *row = series_table_find(&probes->tracker.table, program, NULL);

		if (!row)
			return -ENOMEM;
		for (size_t i = 0; i < probes->events->metrics->count; i++) {
			if (add_metric(probes->events, i, row))
				return -ENOMEM;
		}
	}
	return tracker_take(&probes->tracker, probes->errors.items, last, result);
}

void prog_probes_clear(struct prog_probes *probes)
{
	tracker_clear(&probes->tracker);
	probe_set_clear(&probes->programs);
	vec_free(&probes->errors);
}
