#include "util/perf/replay/attribution.h"

#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/macros.h"

#define CACHE_BITS SIZE_OR_FUZZED(14, 5)

struct cached_location {
	const struct binary *binary;
	uint64_t offset;
	struct location location;
};

static int locate_in(struct attribution *attribution, struct binary *binary, uint64_t offset,
		     struct location *location)
{
	uint64_t hash = ((uintptr_t)binary + offset) * HASH_SPREAD;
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
	const struct mapping *mapping =
		mapping_in_mode(attribution->machine, task, time, mode, address);

	if (mapping && attribution->needs_sym)
		return locate_in(attribution, mapping->binary,
				 address - mapping->start + mapping->offset, location);
	*location = (struct location){
		.dso = mapping ? mapping->binary->name : attribution->unknown,
		.address = address,
	};
	return 0;
}

static int add_to_tree(struct calltree *tree, const char *comm, const report_stack *stack,
		       uint64_t period)
{
	uint32_t node = calltree_child(tree, CALLTREE_ROOT, comm);

	for (size_t i = stack->count; node && i--;)
		node = calltree_child(tree, node, stack->items[i]->label);
	if (!node)
		return -ENOMEM;
	calltree_add_weight(tree, node, period);
	return 0;
}

static bool has_shown_frame(const report_stack *stack)
{
	vec_for_each(frame, stack) {
		if ((*frame)->shown)
			return true;
	}
	return false;
}

/* A sample's stack is in the call tree if the sample counts in some row. */
static int add_with_stack(struct attribution *attribution, const struct task_view *task,
			  const struct sample *sample, const struct row *row, bool shown)
{
	struct report *report = attribution->report;
	struct report_event *event = &report->events.items[sample->event];
	const report_stack *stack = &attribution->stacks.stack;
	int err = call_stack_read(&attribution->stacks, task, sample);

	if (err)
		return err;
	event->has_chains |= sample->depth || sample->user_words;
	err = report_add(report, row, shown, stack);
	if (err || !report->options.wants_stacks || !(shown || has_shown_frame(stack)))
		return err;
	return add_to_tree(&event->stacks, task->comm, stack, sample->period);
}

static int add_filtered(struct attribution *attribution, const struct task_view *task,
			const struct sample *sample, const struct row *row)
{
	const struct report_options *options = &attribution->report->options;
	bool shown = true;

	if (filter_hides_rows(&options->filter)) {
		if (!filter_has_task(&options->filter, task->comm, sample->pid, sample->tid))
			return report_add(attribution->report, row, false, NULL);
		shown = filter_has_code(&options->filter, row->key.dso, row->key.sym);
	}
	if (attribution->sink.wants_chains && (shown || options->children))
		return add_with_stack(attribution, task, sample, row, shown);
	return report_add(attribution->report, row, shown, NULL);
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
		.level = level_of_mode(sample->mode),
	};
	return add_filtered(attribution, &task, sample, &row);
}

int attribution_begin(struct attribution *attribution)
{
	const struct report_options *options = &attribution->report->options;

	attribution->sink = (struct sample_sink){
		.add = add_sample,
		.wants_chains = report_needs_chains(options),
		.interval_ns = options->interval_ns,
	};
	attribution->needs_sym = report_sorts_by(options, SORT_SYM) ||
				 report_sorts_by(options, SORT_SYMOFF) ||
				 report_needs_chains(options) || options->interval_ns ||
				 options->filter.symbols.count;
	attribution->stacks = (struct call_stacks){ attribution->machine, options };
	attribution->unknown =
		intern(&attribution->machine->binaries.recording->strings, UNKNOWN_DSO);
	attribution->cache = calloc(1 << CACHE_BITS, sizeof(*attribution->cache));
	if (!attribution->unknown || !attribution->cache)
		return fail_nomem();
	return 0;
}

void attribution_clear(struct attribution *attribution)
{
	free(take_ptr(attribution->cache));
	call_stacks_clear(&attribution->stacks);
}
