#include "util/bpf/prog.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/bpf/load/support.h"
#include "util/bpf/prog/probe.h"
#include "util/bpf/prog/stats.h"
#include "util/state/state.h"

/* How often to look for new programs and CPUs. */
#define POLL_MS 10

/* A probe keeps its program loaded. */
#define PROBED_MAX 256

struct program {
	struct loaded_prog loaded;
	bool named;
	bool probed; /* if not, it has the kernel's statistics, or is skipped */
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
	struct prog_probes probes;
	bool needs_probes; /* the statistics have no histogram and no CPUs */
	bool prefers_stats;
	VEC(struct program) programs;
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
	return !program->probed && !program->skip_reason;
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
	if (!err)
		err = prog_probes_attach(&self->probes, &program->loaded);
	if (err)
		return err == -EOPNOTSUPP ? do_without_probes(self, program) : err;
	program->probed = true;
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
	    text_starts_with(program.loaded.name, TRACKER_PROGRAM_PREFIX))
		match = PROG_UNWANTED;
	if (match != PROG_UNWANTED)
		err = vec_push(&self->programs, program);
	if (err || match == PROG_UNWANTED)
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

static const char *announce_default_metrics(void)
{
	if (!counters_have_pmu()) {
		log_note("measuring cpu-clock, since this machine has no PMU");
		return "cpu-clock";
	}
	if (!counters_have_instructions()) {
		log_note("measuring cycles, since this machine cannot count instructions");
		return "cycles";
	}
	log_note("measuring cycles and instructions");
	return "cycles,instructions";
}

static int choose_metrics(struct prog_engine *self)
{
	if (self->metrics->count || self->prefers_stats || !self->probes.config.on_cpu_only)
		return 0;
	self->metrics = &self->default_metrics;
	return prog_metrics_parse(PMU_ROOT, announce_default_metrics(), &self->default_metrics);
}

static int follow_cpus(struct prog_engine *self)
{
	const struct tasks *tasks = self->probes.config.tasks;
	int changed;

	if (!prog_metrics_event_mask(self->metrics))
		return 0;
	changed = prog_events_follow_cpus(&self->events, tasks->has_cpus ? &tasks->cpus : NULL);
	return changed > 0 ? prog_probes_set_events(&self->probes) : changed;
}

static int choose_programs(struct prog_engine *self)
{
	int err = prog_selection_parse(self->values->items, self->values->count, &self->selection);

	if (err)
		return err;
	self->prefers_stats =
		self->selection.all && !self->needs_probes && only_time_is_asked_for(self->metrics);
	err = find_programs(self);
	if (err)
		return err;
	self->probes.config.programs_max =
		self->selection.open_ended ? PROBED_MAX : MIN(PROBED_MAX, self->programs.count);
	return prog_selection_check(&self->selection);
}

static int open_events(struct prog_engine *self)
{
	int err = choose_metrics(self);

	if (err)
		return err;
	err = prog_events_init(&self->events, self->metrics);
	if (err)
		return err;
	return follow_cpus(self);
}

static int prog_prepare(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);
	int err = prog_metrics_check(self->metrics);

	if (!err)
		err = support_begin();
	/* The statistics work without BTF, and on older kernels. */
	if (err && err != -EOPNOTSUPP)
		return err;
	state_recover();
	descriptors_raise_limit();
	err = choose_programs(self);
	if (err)
		return err;
	err = open_events(self);
	if (err)
		return err;
	vec_for_each(program, &self->programs) {
		err = attach(self, program);
		if (err)
			return err;
	}
	if (self->selection.open_ended || prog_metrics_event_mask(self->metrics))
		engine->poll_ms = POLL_MS;
	return 0;
}

static int start_stats(struct prog_engine *self, const struct program *program)
{
	return has_stats(program) ? prog_stats_enable(&self->stats_fd) : 0;
}

static int follow_programs(struct prog_engine *self)
{
	size_t next = self->programs.count;
	int err = self->selection.open_ended ? find_programs(self) : 0;

	for (; !err && next < self->programs.count; next++) {
		struct program *program = &self->programs.items[next];

		err = attach(self, program);
		if (err || !self->started)
			continue;
		err = start_stats(self, program);
		if (!err && !self->prefers_stats && !program->skip_reason)
			log_note("%s (id %u) is new, and is measured from now on",
				 program->loaded.name, program->loaded.id);
	}
	return err;
}

static int follow_machine(struct prog_engine *self)
{
	int err = follow_cpus(self);

	if (err)
		return err;
	return follow_programs(self);
}

static int prog_start(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);
	int err = follow_machine(self);

	if (err)
		return err;
	err = prog_events_advance(&self->events);
	if (err)
		return err;
	/* Even while there is no program, so that the first runs of a new one are counted. */
	err = self->prefers_stats ? prog_stats_enable(&self->stats_fd) : 0;
	if (err)
		return err;
	vec_for_each(program, &self->programs) {
		err = start_stats(self, program);
		if (!err)
			err = prog_stats_read(&program->loaded, &program->reported);
		if (err)
			return err;
		program->latest = program->reported;
	}
	self->started = true;
	self->release_ns = clock_now_ns() + NS_PER_SEC;
	return prog_probes_start(&self->probes);
}

static int prog_poll(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);
	int err = follow_machine(self);

	if (!err)
		err = prog_probes_poll(&self->probes);
	if (err || clock_now_ns() < self->release_ns)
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
	int err;

	close_fd(&self->stats_fd);
	err = prog_probes_stop(&self->probes);
	if (err)
		return err;
	return self->prefers_stats ? find_programs(self) : 0;
}

/* For a program that has no probes. */
static int add_series(struct program *program, struct result *result)
{
	struct series *series;
	int err;

	if (program->skip_reason)
		return skipped_add(&result->skipped, program->loaded.name, program->skip_reason);
	series = result_add_series(result, program->loaded.name);
	if (!series)
		return -ENOMEM;
	series->program_id = program->loaded.id;
	err = prog_stats_read(&program->loaded, &program->latest);
	if (err)
		return err;
	series->count = program->latest.runs - program->reported.runs;
	series->total_ns = program->latest.time_ns - program->reported.time_ns;
	program->reported = program->latest;
	return prog_add_counter(series, "cpu-clock", series->total_ns, 1);
}

static int costliest_first(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	if (a->total_ns != b->total_ns)
		return COMPARE(b->total_ns, a->total_ns);
	return COMPARE(a->program_id, b->program_id);
}

static int prog_snapshot(struct engine *engine, struct result *result, bool last)
{
	struct prog_engine *self = self_of(engine);
	const char *method = self->prefers_stats ? "bpf-stats" : "fentry";
	int err = prog_events_advance(&self->events);

	if (err)
		return err;
	err = prog_probes_take(&self->probes, last, result);
	if (err)
		return err;
	vec_for_each(program, &self->programs) {
		if (has_stats(program))
			method = self->probes.attached ? "mixed" : "bpf-stats";
		err = program->probed ? 0 : add_series(program, result);
		if (err)
			return err;
	}
	vec_sort(&result->series, costliest_first);
	result_set_engine(result, method);
	result->linear = self->probes.config.linear;
	return 0;
}

static void prog_destroy(struct engine *engine)
{
	struct prog_engine *self = self_of(engine);

	close_fd(&self->stats_fd);
	prog_probes_clear(&self->probes);
	vec_for_each(program, &self->programs) {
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
		.engine = { .ops = &prog_ops, .wake_fd = -1, .alarm_fd = -1, .poll_ms = -1 },
		.values = programs,
		.metrics = metrics ?: &self->default_metrics,
		.probes.events = &self->events,
		.probes.config = { .tasks = tasks,
				   .linear = linear ? *linear : (struct linear_scale){},
				   .intervals = !metrics,
				   .on_cpu_only = metrics },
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
	int err = support_begin();

	if (err)
		return err;
	return loaded_prog_next(0, &(uint32_t){ 0 });
}
