#include "util/perf/replay/attribution.h"

#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/macros.h"
#include "util/base/text.h"

#define CACHE_BITS SIZE_OR_FUZZED(14, 5)

struct cached_location {
	const struct binary *binary;
	uint64_t offset;
	struct location location;
};

static int locate_in(struct attribution *attribution, struct binary *binary, uint64_t offset,
		     struct location *location)
{
	uint64_t hash = ((uintptr_t)binary + offset) * 0x9e3779b97f4a7c15ULL;
	struct cached_location *cached = &attribution->cache[hash >> (64 - CACHE_BITS)];
	int err = 0;

	if (cached->binary != binary || cached->offset != offset) {
		err = binary_locate(binary, offset, &cached->location);
		cached->binary = binary;
		cached->offset = offset;
	}
	*location = cached->location;
	return err;
}

static int locate(struct attribution *attribution, const struct task_view *task, uint64_t time,
		  uint8_t mode, uint64_t address, struct location *location)
{
	const struct mapping *mapping = NULL;

	if (mode == PERF_RECORD_MISC_KERNEL)
		mapping = space_find(&attribution->machine->kernel, time, address);
	else if (mode == PERF_RECORD_MISC_USER)
		mapping = space_find(task->space, time, address);
	if (mapping && attribution->needs_sym)
		return locate_in(attribution, mapping->binary,
				 address - mapping->start + mapping->offset, location);
	*location = (struct location){
		.dso = mapping ? mapping->binary->name : attribution->unknown,
		.address = address,
	};
	return 0;
}

/* Frames with no symbol are told apart only by binary, or a flame graph would be all slivers. */
static const char *frame_name(struct attribution *attribution, const struct location *location)
{
	autofree char *text = NULL;
	const char *name;

	if (location->sym || *location->dso == '[')
		return location->sym ?: location->dso;
	name = map_get(&attribution->frame_names, (uintptr_t)location->dso);
	if (name)
		return name;
	text = text_format("[%s]", location->dso);
	if (!text)
		return NULL;
	name = intern(&attribution->machine->binaries.recording->strings, text);
	if (name && map_put(&attribution->frame_names, (uintptr_t)location->dso, (void *)name))
		return NULL;
	return name;
}

static int push_frame(struct attribution *attribution, const struct location *location)
{
	const char *name = frame_name(attribution, location);

	if (!name)
		return fail_nomem();
	return vec_push(&attribution->frames, name);
}

static uint8_t mode_of_context(uint64_t context)
{
	if (context == (uint64_t)PERF_CONTEXT_KERNEL)
		return PERF_RECORD_MISC_KERNEL;
	if (context == (uint64_t)PERF_CONTEXT_USER)
		return PERF_RECORD_MISC_USER;
	return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

/* Lists the frames, innermost first. */
static int walk_chain(struct attribution *attribution, const struct task_view *task,
		      const struct sample *sample)
{
	bool is_return = false;
	uint8_t mode = sample->mode;
	int err = 0;

	for (uint32_t i = 0; !err && i < sample->depth; i++) {
		uint64_t address = sample->chain[i];
		struct location location;

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			mode = mode_of_context(address);
			is_return = false;
			continue;
		}
		/*
		 * A return address is looked up one byte earlier, within the call. If the callee
		 * never returns, the address itself can be the start of the next function.
		 */
		err = locate(attribution, task, sample->time, mode, address - is_return, &location);
		if (!err)
			err = push_frame(attribution, &location);
		is_return = true;
	}
	return err;
}

static int add_stack(struct attribution *attribution, const struct task_view *task,
		     const struct sample *sample, const struct location *leaf)
{
	struct calltree *tree = &attribution->report->events.items[sample->event].stacks;
	uint32_t node;
	int err;

	attribution->frames.count = 0;
	err = walk_chain(attribution, task, sample);
	if (!err && !attribution->frames.count)
		err = push_frame(attribution, leaf);
	if (err)
		return err;
	node = calltree_child(tree, CALLTREE_ROOT, task->comm);
	for (size_t i = attribution->frames.count; node && i--;)
		node = calltree_child(tree, node, attribution->frames.items[i]);
	if (!node)
		return -ENOMEM;
	calltree_add_weight(tree, node, sample->period);
	return 0;
}

static char level_of(uint8_t mode)
{
	static const char levels[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = 'k',
		[PERF_RECORD_MISC_USER] = '.',
		[PERF_RECORD_MISC_GUEST_KERNEL] = 'g',
		[PERF_RECORD_MISC_GUEST_USER] = 'u',
	};

	return levels[mode & PERF_RECORD_MISC_CPUMODE_MASK] ?: 'H';
}

static int find_interval(const struct sample_sink *sink, uint64_t time, uint64_t *interval)
{
	if (!sink->interval_ns)
		return 0;
	if (time == TIME_LATEST)
		return fail(EINVAL, "its samples have no times; leave out -I");
	*interval = (time - MIN(time, sink->origin_ns)) / sink->interval_ns;
	return 0;
}

static int add_sample(struct sample_sink *sink, const struct sample *sample)
{
	struct attribution *attribution = container_of(sink, struct attribution, sink);
	struct machine *machine = attribution->machine;
	struct location location;
	struct task_view task;
	uint64_t interval = 0;
	struct row row;
	int err = report_reach_event(attribution->report, sample->event);

	if (err)
		return err;
	err = machine_view(machine, sample, &task);
	if (err)
		return err;
	err = locate(attribution, &task, sample->time, sample->mode, sample->ip, &location);
	if (err)
		return err;
	err = find_interval(sink, sample->time, &interval);
	if (err)
		return err;
	row = (struct row){
		.key = {
			.comm = task.comm,
			.dso = location.dso,
			.sym = location.sym,
			.address = location.address,
			.within = location.within,
			.tid = sample->tid,
			.cpu = sample->cpu,
			.socket = recording_socket(machine->binaries.recording, sample->cpu),
			.event = sample->event,
			.interval = interval,
		},
		.samples = sample->count,
		.period = sample->period,
		.task_name = task.comm,
		.level = level_of(sample->mode),
	};
	err = report_add(attribution->report, &row);
	if (err || !sink->wants_chains)
		return err;
	return add_stack(attribution, &task, sample, &location);
}

int attribution_begin(struct attribution *attribution)
{
	const struct report_options *options = &attribution->report->options;

	attribution->sink = (struct sample_sink){
		.add = add_sample,
		.wants_chains = options->wants_stacks,
		.interval_ns = options->interval_ns,
	};
	attribution->needs_sym = report_sorts_by(options, SORT_SYM) ||
				 report_sorts_by(options, SORT_SYMOFF) || options->wants_stacks ||
				 options->interval_ns;
	attribution->unknown =
		intern(&attribution->machine->binaries.recording->strings, "[unknown]");
	attribution->cache = calloc(1 << CACHE_BITS, sizeof(*attribution->cache));
	if (!attribution->unknown || !attribution->cache)
		return fail_nomem();
	return 0;
}

void attribution_clear(struct attribution *attribution)
{
	free(take_ptr(attribution->cache));
	map_clear(&attribution->frame_names, NULL);
	vec_free(&attribution->frames);
}
