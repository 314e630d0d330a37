#include "util/bpf/prog_probe.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/param.h>

#include "bpf_skel/prog.h"
#include "bpf_skel/prog.skel.h"
#include "util/base/error.h"
#include "util/bpf/support.h"
#include "util/stats/multiplex.h"
#include "util/model/series.h"

/* Within this, each CPU has histograms of its own; past it, CPUs share them. */
#define HISTOGRAM_BYTES_MAX (UINT64_C(64) << 20)

struct prog_probe {
	const struct prog_probe_config *config;
	struct prog_bpf *skeleton;
	unsigned int cpu_count;
};

DEFINE_GUARD(prog_probe_destroy, struct prog_probe *)

static int configure(struct prog_probe *probe, const struct loaded_prog *prog, size_t peers)
{
	const struct prog_probe_config *config = probe->config;
	struct prog_bpf *skeleton = probe->skeleton;
	uint64_t copies = HISTOGRAM_BYTES_MAX / (2 * sizeof(struct prog_histogram)) / (peers + 1);
	struct bpf_program *program;
	int err = 0;

	copies = MAX(1, MIN(copies, probe->cpu_count));
	skeleton->rodata->possible_cpus = probe->cpu_count;
	skeleton->rodata->counter_mask = prog_metrics_event_mask(config->events->metrics);
	skeleton->rodata->histogram_copies = copies;
	skeleton->rodata->on_cpu_only = config->on_cpu_only;
	skeleton->rodata->linear = config->linear;
	bpf_map__set_max_entries(skeleton->maps.histograms, 2 * copies);
	bpf_map__set_max_entries(skeleton->maps.counters, PROG_METRICS_MAX * probe->cpu_count);
	bpf_object__for_each_program(program, skeleton->obj) err =
		err ?: bpf_program__set_attach_target(program, prog->fd, prog->function);
	return err;
}

static int choose_cpus(const struct prog_probe *probe)
{
	autofree struct prog_cpu *cpus = calloc(probe->cpu_count, sizeof(*cpus));

	if (!cpus)
		return -ENOMEM;
	for (unsigned int cpu = 0; probe->config->cpus && cpu < probe->cpu_count; cpu++)
		cpus[cpu].ignored = !cpuset_has(probe->config->cpus, cpu);
	return bpf_map_update_elem(bpf_map__fd(probe->skeleton->maps.cpus), &(uint32_t){ 0 }, cpus,
				   BPF_ANY);
}

static int link_program(const struct bpf_program *program, struct bpf_link **link)
{
	*link = bpf_program__attach(program);
	return *link ? 0 : -errno;
}

/* The kernel runs the latest first. Entry comes last, so that every run it sees has its exit. */
static int link_programs(struct prog_bpf *bpf)
{
	int err = link_program(bpf->progs.ptool_prog_end, &bpf->links.ptool_prog_end);

	err = err ?: link_program(bpf->progs.ptool_prog_out, &bpf->links.ptool_prog_out);
	return err ?: link_program(bpf->progs.ptool_prog_in, &bpf->links.ptool_prog_in);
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

int prog_probe_attach(const struct prog_probe_config *config, const struct loaded_prog *prog,
		      size_t peers, struct prog_probe **attached)
{
	guarded(prog_probe_destroy) struct prog_probe *probe = NULL;
	int err;

	if (!*prog->function)
		return fail(EOPNOTSUPP, "it was loaded without BTF");
	if (!prog->jited)
		return fail(EOPNOTSUPP, "it is not JIT-compiled");
	probe = calloc(1, sizeof(*probe));
	if (!probe)
		return fail_nomem();
	*probe = (struct prog_probe){ config, prog_bpf__open(), config->events->cpu_count };
	if (!probe->skeleton)
		return support_fail(-errno, "open the probes for a BPF program");
	err = configure(probe, prog, peers) ?: prog_bpf__load(probe->skeleton);
	err = err ?: choose_cpus(probe) ?: link_programs(probe->skeleton);
	err = err ? explain(err, prog) : prog_probe_set_events(probe);
	if (!err)
		*attached = take_ptr(probe);
	return err;
}

void prog_probe_destroy(struct prog_probe *probe)
{
	if (probe)
		prog_bpf__destroy(probe->skeleton);
	free(probe);
}

int prog_probe_set_events(struct prog_probe *probe)
{
	const struct prog_events *events = probe->config->events;
	int map = bpf_map__fd(probe->skeleton->maps.counters);

	for (uint32_t i = 0; i < events->metrics->count * events->cpu_count; i++) {
		if (events->events[i].fd < 0)
			bpf_map_delete_elem(map, &i);
		else if (bpf_map_update_elem(map, &i, &events->events[i].fd, BPF_ANY))
			return fail(errno, "cannot read %s from BPF: %m; choose another event",
				    events->metrics->items[i / events->cpu_count].name);
	}
	return 0;
}

void prog_probe_start(struct prog_probe *probe)
{
	probe->skeleton->bss->phase = PROG_MEASURING;
}

void prog_probe_stop(struct prog_probe *probe)
{
	probe->skeleton->bss->phase = PROG_STOPPED;
}

void prog_probe_turn(struct prog_probe *probe)
{
	probe->skeleton->bss->half ^= 1;
}

int prog_add_counter(struct series *series, const char *name, uint64_t value, double share)
{
	struct series_counter *counter = vec_add(&series->counters);

	if (!counter)
		return -ENOMEM;
	*counter = (struct series_counter){ strdup(name), value, share };
	return counter->name ? 0 : fail_nomem();
}

static int add_metric(const struct prog_events *events, size_t index,
		      const struct prog_totals *totals, struct series *series)
{
	const struct counter *metric = &events->metrics->items[index];
	struct multiplex_sum sum = {};

	for (unsigned int cpu = 0; cpu < events->cpu_count; cpu++) {
		const struct prog_event *event = &events->events[index * events->cpu_count + cpu];
		uint64_t value = totals[cpu].counts[index];

		if (prog_metric_is_clock(metric))
			value = totals[cpu].total_ns;
		else if (prog_metric_is_switches(metric))
			value = totals[cpu].switches;
		multiplex_add(&sum, value, totals[cpu].count, event->enabled_ns, event->running_ns);
	}
	return prog_add_counter(series, metric->name, sum.value, multiplex_sum_share(&sum));
}

static int collect_totals(const struct prog_probe *probe, uint32_t half, struct series *series)
{
	const struct prog_events *events = probe->config->events;
	size_t size = probe->cpu_count * sizeof(struct prog_totals);
	autofree struct prog_totals *totals = calloc(1, size);
	int err;

	if (!totals)
		return fail_nomem();
	err = support_take_element(bpf_map__fd(probe->skeleton->maps.totals), half, totals, size);
	for (struct prog_totals *cpu = totals; !err && cpu < totals + probe->cpu_count; cpu++) {
		if (cpu->count && (!series->count || cpu->min_ns < series->min_ns))
			series->min_ns = cpu->min_ns;
		series->max_ns = MAX(series->max_ns, cpu->max_ns);
		series->count += cpu->count;
		series->missed += cpu->missed;
		series->total_ns += cpu->total_ns;
	}
	for (size_t i = 0; !err && i < events->metrics->count; i++)
		err = add_metric(events, i, totals, series);
	return err;
}

static int collect_histograms(const struct prog_probe *probe, uint32_t half, struct series *series)
{
	uint32_t copies = probe->skeleton->rodata->histogram_copies;
	const struct linear_scale *linear = &probe->config->linear;
	autofree struct prog_histogram *copy = malloc(sizeof(*copy));
	int err = 0;

	if (!copy)
		return fail_nomem();
	for (uint32_t index = half * copies; !err && index < (half + 1) * copies; index++) {
		err = support_take_element(bpf_map__fd(probe->skeleton->maps.histograms), index,
					   copy, sizeof(*copy));
		for (unsigned int i = 0; !err && i < BUCKET_COUNT; i++) {
			if (copy->buckets[i])
				err = histogram_add(&series->buckets, i, copy->buckets[i]);
		}
		for (uint64_t i = 0; !err && i < linear->rows; i++)
			err = series_add_to_row(series, linear, i, copy->linear_rows[i]);
	}
	return err;
}

static int count_unfinished(const struct prog_probe *probe, struct series *series)
{
	autofree struct prog_cpu *cpus = calloc(probe->cpu_count, sizeof(*cpus));
	int spilled = bpf_map__fd(probe->skeleton->maps.spilled), err;
	struct prog_frame frame;
	uint64_t key;

	if (!cpus)
		return fail_nomem();
	err = support_take_element(bpf_map__fd(probe->skeleton->maps.cpus), 0, cpus, 0);
	for (unsigned int cpu = 0; !err && cpu < probe->cpu_count; cpu++)
		series->unfinished += cpus[cpu].frame.key && cpus[cpu].frame.wanted;
	for (void *last = NULL; !bpf_map_get_next_key(spilled, last, &key); last = &key)
		series->unfinished += !bpf_map_lookup_elem(spilled, &key, &frame) && frame.wanted;
	return err;
}

int prog_probe_collect(struct prog_probe *probe, struct series *series)
{
	uint32_t half = probe->skeleton->bss->half ^ 1;
	int err = collect_totals(probe, half, series);

	if (!err && series->count)
		err = collect_histograms(probe, half, series);
	if (!err && probe->skeleton->bss->phase == PROG_STOPPED)
		err = count_unfinished(probe, series);
	return err;
}
