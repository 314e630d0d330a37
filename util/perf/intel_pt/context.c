#include "util/perf/intel_pt/context.h"

#include <string.h>
#include <sys/param.h>

static const struct region nowhere;

void context_init(struct context *context, struct worker *worker, const struct stream *stream,
		  const struct timing *timing)
{
	*context = (struct context){
		.worker = worker,
		.stream = stream,
		.timing = timing,
		.from = TIME_LATEST,
		.pid = -1,
		.tid = -1,
		.region = &nowhere,
	};
}

/* Returns the subject's entry at time, and narrows from and until to the span in which it holds. */
static const struct timeline_entry *follow(struct context *context, const timeline *line,
					   int32_t subject, uint64_t time)
{
	const struct timeline_entry *last = timeline_last(line, subject, time);
	const struct timeline_entry *next = timeline_next(line, subject, time);

	if (last)
		context->from = MAX(context->from, last->when);
	if (next)
		context->until = MIN(context->until, next->when - 1);
	return last;
}

static void find_task(struct context *context, uint64_t time)
{
	const struct decoding *decoding = context->worker->decoding;
	const timeline *switches = &decoding->pt->switches;
	int32_t cpu = context->stream->cpu;
	const struct timeline_entry *turn = follow(context, switches, cpu, time);

	/* Tracing resumes a moment before the kernel records the switch that resumed it. */
	if (!turn || turn->tid < 0)
		turn = timeline_next(switches, cpu, time);
	if (turn && turn->tid >= 0) {
		context->turn = turn;
		context->pid = turn->pid;
		context->tid = turn->tid;
	} else if (!context->turn) {
		int32_t pid = machine_pid_of(decoding->machine, context->stream->tid, time);

		context->tid = context->stream->tid;
		context->pid = pid < 0 ? context->tid : pid;
	}
}

static int find_calls(struct context *context, uint64_t time)
{
	struct worker *worker = context->worker;
	const struct timeline_entry *exec =
		timeline_last(&worker->decoding->pt->execs, context->tid, time);
	struct traced_calls *calls =
		map_get_or_add(&worker->calls, (uint32_t)context->tid, sizeof(*calls));

	if (!calls)
		return -ENOMEM;
	context->calls = calls;
	if (calls->exec != exec)
		context_forget_calls(context);
	calls->exec = exec;
	return 0;
}

static bool is_alive(const struct mapping *mapping, uint64_t time)
{
	return time < mapping->died || mapping->died == TIME_LATEST;
}

int context_update(struct context *context)
{
	const struct decoding *decoding = context->worker->decoding;
	uint64_t time = timing_ns(context->timing);

	if (!is_alive(&context->region->mapping, time))
		context->region = &nowhere;
	if (time >= context->from && time <= context->until)
		return 0;
	context->from = 0;
	context->until = TIME_LATEST;
	context->region = &nowhere;
	find_task(context, time);
	context->rename = follow(context, &decoding->pt->renames, context->tid, time);
	if (!decoding->chain_depth)
		return 0;
	return find_calls(context, time);
}

static bool find_mapping(const struct context *context, uint64_t time, uint64_t address,
			 struct mapping *mapping)
{
	const struct machine *machine = context->worker->decoding->machine;

	if (is_kernel_address(address))
		return machine_find_kernel(machine, time, address, mapping);
	return machine_find_user(machine, context->pid, context->tid, time, address, mapping);
}

static int list_missing(struct intel_pt *pt, const char *path)
{
	vec_for_each(known, &pt->missing) {
		if (!strcmp(*known, path))
			return 0;
	}
	return vec_push(&pt->missing, path);
}

static int load_code(struct decoding *decoding, struct region *region)
{
	const struct mapping *mapping = &region->mapping;
	size_t size;
	int err = 0;

	pthread_mutex_lock(&decoding->lock);

	const uint8_t *contents = binary_contents(mapping->binary, &size);

	if (contents && mapping->offset < size) {
		region->code = contents + mapping->offset;
		region->size = MIN(size - mapping->offset, mapping->end - mapping->start);
	} else if (is_kernel_address(mapping->start)) {
		err = list_missing(decoding->pt, PERFDATA_KERNEL_NAME);
	} else {
		err = list_missing(decoding->pt, binary_path(mapping->binary));
	}
	pthread_mutex_unlock(&decoding->lock);
	return err;
}

int context_find(struct context *context, uint64_t address)
{
	uint64_t time = timing_ns(context->timing);
	struct mapping mapping;

	for (size_t i = 0; i < MIN(context->regions_made, CONTEXT_REGIONS); i++) {
		const struct region *known = &context->regions[i];

		if (address >= known->mapping.start && address < known->mapping.end &&
		    known->tid == context->tid && known->rename == context->rename &&
		    is_alive(&known->mapping, time)) {
			context->region = known;
			return 0;
		}
	}

	/* Without MTC and CYC packets the time lags, and may be from before the code was mapped. */
	context->region = &nowhere;
	if (!find_mapping(context, time, address, &mapping) &&
	    !find_mapping(context, TIME_LATEST, address, &mapping))
		return 0;

	struct region *region = &context->regions[context->regions_made++ % CONTEXT_REGIONS];

	*region = (struct region){
		.mapping = mapping,
		.tid = context->tid,
		.rename = context->rename,
		.scope = ++context->worker->last_scope,
	};
	context->region = region;
	return load_code(context->worker->decoding, region);
}

/* Now, or the nearest time at which the task had this name and this mapping. */
static uint64_t sample_time(const struct context *context)
{
	const struct mapping *mapping = &context->region->mapping;
	uint64_t time = MIN(timing_ns(context->timing), context->until);

	if (!is_alive(mapping, time))
		return mapping->died - 1;
	return MAX(time, mapping->born);
}

static void add_periods(struct sum *sum, const uint64_t periods[SYNTHESISED_EVENTS])
{
	for (int event = 0; event < SYNTHESISED_EVENTS; event++) {
		sum->events[event].count += periods[event] != 0;
		sum->events[event].period += periods[event];
	}
}

int context_sample(struct context *context, uint64_t ip, const uint64_t periods[SYNTHESISED_EVENTS])
{
	struct worker *worker = context->worker;
	const struct sample_sink *sink = worker->decoding->sink;
	struct sum_key key = {
		.ip = ip,
		.scope = context->region->scope,
		.path = context->calls ? calls_path(context->calls) : 0,
	};

	if (sink->interval_ns)
		key.interval = (sample_time(context) - sink->origin_ns) / sink->interval_ns;

	struct sum *sum = sums_find(&worker->sums, &key);

	if (sum) {
		add_periods(sum, periods);
		return 0;
	}

	struct sum first = {
		.key = key,
		.time = sample_time(context),
		.pid = context->pid,
		.tid = context->tid,
		.cpu = context->stream->cpu,
	};

	add_periods(&first, periods);
	return sums_add(&worker->sums, &first, context->calls);
}

void context_forget_calls(struct context *context)
{
	if (context->calls)
		context->calls->open.count = 0;
}

static void calls_destroy(void *item)
{
	struct traced_calls *calls = item;

	vec_free(&calls->open);
	free(calls);
}

void context_release_calls(struct worker *worker)
{
	map_clear(&worker->calls, calls_destroy);
}
