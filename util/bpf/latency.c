#include "util/bpf/latency.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/bpf/load/support.h"
#include "util/bpf/probes/probes.h"
#include "util/state/switches.h"
#include "util/state/tracefs.h"
#include "util/sys/sys.h"
#include "util/uprobe/resolve.h"

#define BUSY_POLL_MS 10

struct latency_engine {
	struct engine engine;
	struct latency_config config;
	struct tracker tracker;
	struct attach_outcome attached;
	struct switches *switches; /* or NULL, if none can silence these probes */
};

static struct latency_engine *self_of(struct engine *engine)
{
	return container_of(engine, struct latency_engine, engine);
}

/* Whether an event, given as SYSTEM:NAME, is a kprobe that someone has defined. */
static bool is_kprobe_event(const char *event)
{
	int system = strcspn(event, ":");
	autofree char *mark = text_format(":%.*s/%s ", system, event, event + system + 1);
	autofree char *list = NULL;

	return mark && tracefs_read("kprobe_events", &list) == 0 && strstr(list, mark);
}

static bool times_kprobe_events(const struct probe_set *probes)
{
	vec_for_each(probe, &probes->probes) {
		if (probe->kind == PROBE_EVENTS &&
		    (is_kprobe_event(probe->begin.name) || is_kprobe_event(probe->end.name)))
			return true;
	}
	return false;
}

static bool times_kernel_functions(const struct object *object)
{
	vec_for_each(site, &object->sites) {
		if (site->kernel)
			return true;
	}
	return false;
}

static int watch_kprobes(struct switches *switches)
{
	int err = switches_add_kprobes_enabled(switches);

	if (err)
		return err;
	return switches_check_kprobes_enabled();
}

/* Each switch is checked once it is watched, so that no change falls between the two. */
static int watch_switches(struct latency_engine *self)
{
	const struct object *object = &self->tracker.object;
	bool has_kprobes = self->tracker.state || times_kprobe_events(self->config.probes);
	int err;

	if (!has_kprobes && !self->attached.needs_ftrace && !times_kernel_functions(object))
		return 0;
	err = switches_open(&self->engine, &self->switches);
	if (err)
		return err;
	vec_for_each(site, &object->sites) {
		if (site->kernel && site->kernel->module)
			err = switches_add_module(self->switches, site->kernel->module);
		if (err)
			return err;
	}
	err = has_kprobes ? watch_kprobes(self->switches) : 0;
	if (err)
		return err;
	err = switches_add_ftrace_enabled(self->switches);
	if (err)
		return err;
	return tracefs_check_ftrace_enabled();
}

/* After a poll that had work, the next one waits a moment, so that a flood comes in batches. */
static void choose_next_poll(struct latency_engine *self, bool had_work)
{
	if (!tracker_needs_polls(&self->tracker))
		return;
	self->engine.wake_fd = had_work ? -1 : self->tracker.wake_fd;
	self->engine.poll_ms = had_work ? BUSY_POLL_MS : TRACKER_POLL_MS;
}

static int latency_prepare(struct engine *engine)
{
	struct latency_engine *self = self_of(engine);
	int err = support_begin();

	if (err)
		return err;
	state_recover();
	err = attach_load(&self->tracker, &self->config);
	if (err)
		return err;
	err = attach_all(&self->tracker, &self->attached);
	if (err)
		return err;
	err = watch_switches(self);
	if (err)
		return err;
	err = tracker_prepare_stacks(&self->tracker);
	if (err)
		return err;
	choose_next_poll(self, false);
	return 0;
}

static void check_uprobes(struct engine *engine)
{
	struct keeper *keeper = self_of(engine)->tracker.keeper;
	const char *cause = keeper ? keeper_end_cause(keeper) : NULL;

	if (cause)
		engine_cut_short(engine, "%s", cause);
}

static int latency_start(struct engine *engine)
{
	struct latency_engine *self = self_of(engine);
	int err = self->switches ? switches_start(self->switches) : 0;

	if (err)
		return err;
	check_uprobes(engine);
	err = slow_calls_start(&self->tracker.slow);
	if (err)
		return err;
	return tracker_start(&self->tracker);
}

static int latency_poll(struct engine *engine)
{
	struct latency_engine *self = self_of(engine);
	struct tracker *tracker = &self->tracker;
	int err = self->switches ? switches_poll(self->switches) : 0;

	if (err)
		return err;
	choose_next_poll(self, wake_set_is_ready(tracker->wake_fd));
	check_uprobes(engine);
	return tracker_needs_polls(tracker) ? tracker_poll(tracker) : 0;
}

static int latency_stop(struct engine *engine)
{
	return tracker_stop(&self_of(engine)->tracker);
}

static int latency_snapshot(struct engine *engine, struct result *result, bool last)
{
	struct latency_engine *self = self_of(engine);
	const struct probe_set *probes = self->config.probes;
	const int *errors = self->attached.errors;
	int err = self->switches ? switches_verify(self->switches) : 0;

	if (!err && !last)
		err = tracker_collect(&self->tracker);
	if (err)
		return err;
	check_uprobes(engine);
	if (last) {
		note_replaced_files(probes);
		uprobes_note_unfollowed(&self->tracker.object);
	}
	result_set_engine(result, self->attached.engine);
	for (size_t i = 0; i < probes->probes.count; i++) {
		if (errors[i] && skipped_add(&result->skipped, probes->probes.items[i].name,
					     attach_explain(errors[i])))
			return -ENOMEM;
	}
	err = tracker_take(&self->tracker, errors, last, result);
	/* The command of such a run goes on, and should not pay for probes that count nothing. */
	if (last && *engine->cut_short.text)
		tracker_detach(&self->tracker);
	return err;
}

static void latency_destroy(struct engine *engine)
{
	struct latency_engine *self = self_of(engine);

	switches_forget(self->switches);
	tracker_clear(&self->tracker);
	switches_close(self->switches);
	free(self->attached.errors);
	free(self);
}

static const struct engine_ops latency_ops = {
	.prepare = latency_prepare,
	.start = latency_start,
	.poll = latency_poll,
	.stop = latency_stop,
	.snapshot = latency_snapshot,
	.destroy = latency_destroy,
};

int latency_engine_check(void)
{
	return support_begin();
}

bool latency_engine_is_built(void)
{
	return true;
}

int latency_engine_create(const struct latency_config *config, struct engine **engine)
{
	struct latency_engine *self = calloc(1, sizeof(*self));

	if (!self)
		return fail_nomem();
	self->engine =
		(struct engine){ &latency_ops, .wake_fd = -1, .alarm_fd = -1, .poll_ms = -1 };
	self->config = *config;
	*engine = &self->engine;
	return 0;
}

int latency_default_probe(const char **probe, const char **reason)
{
	struct kernel_traits kernel;
	int err = support_begin();

	if (err)
		return err;
	kernel = kernel_traits_read();
	*probe = kernel_probe_name(probe_kernel_default(&kernel, reason));
	return 0;
}
