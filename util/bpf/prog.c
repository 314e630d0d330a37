#include "util/bpf/prog.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/bpf/prog_probe.h"
#include "util/bpf/prog_stats.h"
#include "util/bpf/support.h"
#include "util/state/state.h"

/* How often to look for new programs and CPUs. */
#define POLL_MS 10

/* Each takes about 1 MB of kernel memory, and keeps its program loaded. */
#define PROBED_MAX 256

struct program {
	struct loaded_prog loaded;
	bool named;
	struct prog_probe *probe; /* or NULL: it has the kernel's statistics, or is skipped */
	char *skip_reason;
	struct prog_stats latest;
	struct prog_stats reported;
};

struct prog_engine {
	struct engine engine;
	const prog_selectors *values;
	const counter_list *metrics;
	counter_list default_metrics;
	struct prog_selection selection;
	struct prog_events events;
	struct prog_probe_config config;
	bool needs_probes; /* the statistics are no substitute: they have no histogram and no CPUs
			    */
	bool prefers_stats;
	VEC(struct program) programs;
	size_t probed;
	uint32_t last_id;
	int stats_fd;
	bool started;
	uint64_t release_ns; /* when to look next for programs that are gone */
};

static struct prog_engine *self_of(struct engine *engine)
{
	return container_of(engine, struct prog_engine, engine);
}

static bool has_stats(const struct program *program)
{
	return !program->probe && !program->skip_reason;
}

/* For a program that cannot be attached to. The recorded error says why. */
static int do_without_probes(const struct prog_engine *self, struct program *program)
{
	const struct loaded_prog *prog = &program->loaded;

	if (!self->needs_probes) {
		log_note(
			"%s (id %u) has only runs and time, from the kernel's run-time statistics: %s",
			prog->name, prog->id, error_message());
		return 0;
	}
	if (program->named && !self->started)
		return fail(
			EOPNOTSUPP,
			"cannot attach to %s (id %u): %s; \"ptool profile --prog %u\" gives its runs and time on all CPUs",
			prog->name, prog->id, error_message(), prog->id);
	log_note("skipping %s (id %u): %s", prog->name, prog->id, error_message());
	close_fd(&program->loaded.fd);
	program->skip_reason = strdup(error_message());
	return program->skip_reason ? 0 : fail_nomem();
}

static int attach(struct prog_engine *self, struct program *program)
{
	int err;

	if (self->prefers_stats)
		return 0;
	err = support_begin();
	if (!err && self->probed == PROBED_MAX)
		err = fail(EOPNOTSUPP, "ptool attaches to at most %d programs", PROBED_MAX);
	if (!err)
		err = prog_probe_attach(&self->config, &program->loaded, self->programs.count - 1,
					&program->probe);
	if (err)
		return err == -EOPNOTSUPP ? do_without_probes(self, program) : err;
	self->probed++;
	log_verbose("attached to %s (id %u)", program->loaded.name, program->loaded.id);
	return 0;
}

static int add_if_wanted(struct prog_engine *self, uint32_t id)
{
	struct program program = {};
	enum prog_match match;
	int err = loaded_prog_open(id, &program.loaded);

	if (err)
		return err == -ENOENT ? 0 : err;
	match = prog_selection_match(&self->selection, &program.loaded);
	program.named = match == PROG_NAMED;
	/* Probing all programs must not go on to the probes. */
	if (!program.named && !self->prefers_stats &&
	    text_starts_with(program.loaded.name, PROG_PROBE_PREFIX))
		match = PROG_UNWANTED;
	err = match ? vec_push(&self->programs, program) : 0;
	if (err || !match)
		close(program.loaded.fd);
	return err;
}

/* Appends the wanted programs that were loaded since the last call. Ids only grow. */
static int find_programs(struct prog_engine *self)
{
	for (;;) {
		uint32_t id;
		int err = loaded_prog_next(self->last_id, &id);

		if (err || !id)
			return err;
		self->last_id = id;
		err = add_if_wanted(self, id);
		if (err)
			return err;
	}
}

static bool only_time_is_asked_for(const counter_list *metrics)
{
	return !metrics->count || (metrics->count == 1 && prog_metric_is_clock(metrics->items));
}

static int choose_metrics(struct prog_engine *self)
{
	bool pmu;

	if (self->metrics->count || self->prefers_stats || !self->config.on_cpu_only)
		return 0;
	pmu = counters_have_pmu();
	log_note("measuring %s",
		 pmu ? "cycles and instructions" : "cpu-clock, since this machine has no PMU");
	self->metrics = &self->default_metrics;
	return prog_metrics_parse(PMU_ROOT, pmu ? "cycles,instructions" : "cpu-clock",
				  &self->default_metrics);
}

static int follow_cpus(struct prog_engine *self)
{
	int changed;

	if (!prog_metrics_event_mask(self->metrics))
		return 0;
	changed = prog_events_follow_cpus(&self->events, self->config.cpus);
	vec_for_each(program, &self->programs) {
		if (changed > 0 && program->probe)
			changed = prog_probe_set_events(program->probe) ?: changed;
	}
	return changed < 0 ? changed : 0;
}

static int prog_prepare(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);
	int err = prog_metrics_check(self->metrics) ?: support_begin();

	/* The statistics need no BTF in the kernel. */
	if (err && err != -EOPNOTSUPP)
		return err;
	state_recover();
	descriptors_raise_limit();
	err = prog_selection_parse(self->values, &self->selection);
	self->prefers_stats =
		self->selection.all && !self->needs_probes && only_time_is_asked_for(self->metrics);
	err = err ?: find_programs(self) ?: prog_selection_check(&self->selection) ?: choose_metrics(self);
	err = err ?: prog_events_init(&self->events, self->metrics) ?: follow_cpus(self);
	vec_for_each(program, &self->programs)
		err = err ?: attach(self, program);
	if (self->selection.open_ended || prog_metrics_event_mask(self->metrics))
		engine->poll_ms = POLL_MS;
	return err;
}

static int start_program(struct prog_engine *self, struct program *program)
{
	if (program->probe)
		prog_probe_start(program->probe);
	return has_stats(program) ? prog_stats_enable(&self->stats_fd) : 0;
}

static int follow_programs(struct prog_engine *self)
{
	size_t next = self->programs.count;
	int err = self->selection.open_ended ? find_programs(self) : 0;

	for (; !err && next < self->programs.count; next++) {
		struct program *program = &self->programs.items[next];

		err = attach(self, program);
		if (!err && self->started)
			err = start_program(self, program);
		if (!err && self->started && !self->prefers_stats && !program->skip_reason)
			log_note("%s (id %u) is new, and is measured from now on",
				 program->loaded.name, program->loaded.id);
	}
	return err;
}

static int prog_start(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);
	int err = follow_programs(self) ?: follow_cpus(self) ?: prog_events_advance(&self->events);

	/* Even while there is no program, so that the first runs of a new one are counted. */
	if (!err && self->prefers_stats)
		err = prog_stats_enable(&self->stats_fd);
	vec_for_each(program, &self->programs) {
		err = err ?: start_program(self, program);
		err = err ?: prog_stats_read(&program->loaded, &program->reported);
		program->latest = program->reported;
	}
	self->started = true;
	self->release_ns = clock_now_ns() + NS_PER_SEC;
	return err;
}

static int prog_poll(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);
	int err = follow_cpus(self) ?: follow_programs(self);

	if (clock_now_ns() < self->release_ns)
		return err;
	self->release_ns = clock_now_ns() + NS_PER_SEC;
	vec_for_each(program, &self->programs) {
		if (!err && has_stats(program))
			err = prog_stats_release_if_gone(&program->loaded, &program->latest);
	}
	return err;
}

static int prog_stop(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);

	vec_for_each(program, &self->programs) {
		if (program->probe)
			prog_probe_stop(program->probe);
	}
	close_fd(&self->stats_fd);
	return self->prefers_stats ? find_programs(self) : 0;
}

static int add_series(struct program *program, struct result *result)
{
	struct series *series;

	if (program->skip_reason)
		return skipped_add(&result->skipped, program->loaded.name, program->skip_reason);
	series = result_add_series(result, program->loaded.name);
	if (!series)
		return -ENOMEM;
	series->program_id = program->loaded.id;
	if (program->probe)
		return prog_probe_collect(program->probe, series);
	series->count = program->latest.runs - program->reported.runs;
	series->total_ns = program->latest.time_ns - program->reported.time_ns;
	program->reported = program->latest;
	return prog_add_counter(series, "cpu-clock", series->total_ns, 1);
}

static int costliest_first(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->program_id, b->program_id);
}

static int prog_snapshot(struct engine *engine, struct result *result,
			 bool last __attribute__((unused)))
{
	struct prog_engine *self = self_of(engine);
	const char *method = self->prefers_stats ? "bpf-stats" : "fentry";
	int err = 0;

	vec_for_each(program, &self->programs) {
		if (program->probe)
			prog_probe_turn(program->probe);
		if (err || !has_stats(program))
			continue;
		err = prog_stats_read(&program->loaded, &program->latest);
		method = self->probed ? "mixed" : "bpf-stats";
	}
	if (!err && self->probed)
		err = prog_events_advance(&self->events) ?: support_wait_for_programs();
	vec_for_each(program, &self->programs)
		err = err ?: add_series(program, result);
	vec_sort(&result->series, costliest_first);
	result_set_engine(result, method);
	result->linear = self->config.linear;
	return err;
}

static void prog_destroy(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);

	close_fd(&self->stats_fd);
	vec_for_each(program, &self->programs) {
		prog_probe_destroy(program->probe);
		close_fd(&program->loaded.fd);
		free(program->skip_reason);
	}
	vec_free(&self->programs);
	prog_events_clear(&self->events);
	prog_selection_clear(&self->selection);
	counters_clear(&self->default_metrics);
	free(self);
}

static const struct engine_ops prog_ops = {
	.prepare = prog_prepare,
	.start = prog_start,
	.poll = prog_poll,
	.stop = prog_stop,
	.snapshot = prog_snapshot,
	.destroy = prog_destroy,
};

/* metrics is NULL for latency. */
static int create(const prog_selectors *programs, const counter_list *metrics,
		  const struct linear_scale *linear, const struct tasks *tasks,
		  struct engine **engine)
{
	struct prog_engine *self;

	if (tasks->scope == TASKS_LISTED || tasks->no_inherit)
		return fail(
			EINVAL,
			"a BPF program runs on behalf of the whole machine, so --prog takes no -p, --tid or --no-inherit; use -d or a command to set how long to watch");
	self = malloc(sizeof(*self));
	if (!self)
		return fail_nomem();
	*self = (struct prog_engine){
		.engine = { .ops = &prog_ops, .wake_fd = -1, .poll_ms = -1 },
		.values = programs,
		.metrics = metrics ?: &self->default_metrics,
		.config.events = &self->events,
		.config.cpus = tasks->has_cpus ? &tasks->cpus : NULL,
		.config.linear = linear ? *linear : (struct linear_scale){},
		.config.on_cpu_only = metrics,
		.needs_probes = !metrics || tasks->has_cpus,
		.stats_fd = -1,
	};
	*engine = &self->engine;
	return 0;
}

int prog_profile_create(const prog_selectors *programs, const counter_list *metrics,
			const struct tasks *tasks, struct engine **engine)
{
	return create(programs, metrics, NULL, tasks, engine);
}

int prog_latency_create(const prog_selectors *programs, const struct linear_scale *linear,
			const struct tasks *tasks, struct engine **engine)
{
	return create(programs, NULL, linear, tasks, engine);
}

int prog_check(void)
{
	return support_begin() ?: loaded_prog_next(0, &(uint32_t){ 0 });
}
