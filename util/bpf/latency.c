#include "util/bpf/latency.h"

#include "util/base/error.h"
#include "util/bpf/attach.h"
#include "util/bpf/support.h"

struct latency_engine {
	struct engine engine;
	struct latency_config config;
	struct tracker tracker;
	struct attach_outcome attached;
};

static struct latency_engine *self_of(struct engine *engine)
{
	return container_of(engine, struct latency_engine, engine);
}

static int latency_prepare(struct engine *engine)
{
	struct latency_engine *self = self_of(engine);
	int err = support_begin();

	if (err)
		return err;
	state_recover();
	err = tracker_load(&self->tracker, &self->config);
	if (err)
		return err;
	err = attach_all(&self->tracker, &self->attached);
	if (err)
		return err;
	if (tracker_needs_polls(&self->tracker))
		engine->poll_ms = TRACKER_POLL_MS;
	if (!self->config.slowest)
		return 0;
	/* Reading the symbols would hold up an interval, and they now include the programs. */
	err = slowest_prepare(&self->tracker.slowest, &self->tracker.object);
	engine->wake_fd = slowest_wake_fd(&self->tracker.slowest);
	return err;
}

static int latency_start(struct engine *engine)
{
	return tracker_start(&self_of(engine)->tracker);
}

static int latency_poll(struct engine *engine)
{
	struct tracker *tracker = &self_of(engine)->tracker;
	int err = slowest_poll(&tracker->slowest);

	if (err)
		return err;
	return tracker_poll(tracker);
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
	int err = last ? 0 : tracker_collect(&self->tracker);

	if (err)
		return err;
	result_set_engine(result, self->attached.engine);
	for (size_t i = 0; i < probes->probes.count; i++) {
		if (errors[i] && skipped_add(&result->skipped, probes->probes.items[i].name,
					     attach_explain(errors[i])))
			return -ENOMEM;
	}
	return tracker_take(&self->tracker, errors, last, result);
}

static void latency_destroy(struct engine *engine)
{
	struct latency_engine *self = self_of(engine);

	tracker_clear(&self->tracker);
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

bool latency_engine_is_built(void)
{
	return true;
}

int latency_engine_create(const struct latency_config *config, struct engine **engine)
{
	struct latency_engine *self = calloc(1, sizeof(*self));

	if (!self)
		return fail_nomem();
	self->engine = (struct engine){ &latency_ops, .wake_fd = -1, .poll_ms = -1 };
	self->config = *config;
	*engine = &self->engine;
	return 0;
}
