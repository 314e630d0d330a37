#include "util/bpf/latency.h"

#include "util/base/error.h"
#include "util/bpf/attach.h"
#include "util/bpf/drain.h"
#include "util/bpf/slowest.h"
#include "util/bpf/support.h"

/* How often to look whether a sparse map is filling up. Dense ones need no attention. */
#define SPARSE_POLL_MS 100

_Static_assert(LATENCY_SLOWEST_MAX == SLOWEST_MAX, "the option's limit is that of the programs");

struct latency_engine {
	struct engine engine;
	struct latency_config config;
	struct latency_object object;
	struct attachments attachments;
	struct ledger ledger;
	struct slowest slowest;
	uint32_t generation; /* that the programs write to */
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
	err = latency_object_load(&self->object) ?: ledger_open(&self->ledger, &self->object) ?: attach_all(&self->object, &self->attachments);
	/* Reading the symbols would hold up an interval, and they now include the programs. */
	if (!err && self->config.slowest)
		err = slowest_prepare(&self->object);
	if (self->object.settings.sparse)
		engine->poll_ms = SPARSE_POLL_MS;
	return err;
}

static void direct_programs(struct latency_engine *self, uint32_t generation)
{
	self->generation = generation;
	__atomic_store_n(&self->object.skeleton->bss->sparse_entries, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&self->object.skeleton->data->generation, generation, __ATOMIC_SEQ_CST);
}

static int latency_start(struct engine *engine)
{
	direct_programs(self_of(engine), 0);
	return 0;
}

/* Each call is counted in just one generation, and none is read while it can still change. */
static int turn_over(struct latency_engine *self, bool stop)
{
	uint32_t ended = self->generation;

	direct_programs(self, stop ? GENERATION_OFF : !ended);
	return support_wait_for_programs() ?: drain_tallies(&self->ledger, ended, !stop) ?:
	       slowest_drain(&self->slowest, &self->object, ended, !stop);
}

static int latency_poll(struct engine *engine)
{
	struct latency_engine *self = self_of(engine);

	return drain_is_due(&self->object) ? turn_over(self, false) : 0;
}

static int latency_stop(struct engine *engine)
{
	return turn_over(self_of(engine), true);
}

static int latency_snapshot(struct engine *engine, struct result *result, bool last)
{
	struct latency_engine *self = self_of(engine);
	const struct probe_set *probes = self->config.probes;
	const int *errors = self->attachments.errors;
	int err = last ? 0 : turn_over(self, false);

	result_set_engine(result, self->attachments.engine);
	result->linear = self->config.linear;
	result->slowest_limit = self->config.slowest;
	for (size_t i = 0; !err && i < probes->probes.count; i++) {
		if (errors[i])
			err = skipped_add(&result->skipped, probes->probes.items[i].name,
					  attach_explain(errors[i]));
	}
	return err ?: slowest_take(&self->slowest, &self->ledger) ?: ledger_take(&self->ledger, errors, last, result);
}

static void latency_destroy(struct engine *engine)
{
	struct latency_engine *self = self_of(engine);

	attachments_clear(&self->attachments);
	slowest_clear(&self->slowest);
	ledger_clear(&self->ledger);
	latency_object_clear(&self->object);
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
	self->object.config = &self->config;
	self->ledger.cgroups = -1;
	*engine = &self->engine;
	return 0;
}
