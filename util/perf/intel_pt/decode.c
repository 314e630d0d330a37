/* Shares the streams out among threads, and adds up what they found. */
#include <sched.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/progress.h"
#include "util/perf/intel_pt/flow.h"

#define MAX_WORKERS 32

/* Streams that one thread decodes together. */
struct job {
	struct flow *flows;
	size_t count;
};

static void job_clear(struct job *job)
{
	for (size_t i = 0; i < job->count; i++)
		flow_close(&job->flows[i]);
	free(job->flows);
}

/* The flow that is furthest behind, or NULL once all have ended. */
static struct flow *earliest(const struct job *job)
{
	struct flow *first = NULL;

	for (struct flow *flow = job->flows; flow < job->flows + job->count; flow++) {
		if (!flow->ended && (!first || flow->timing.now < first->timing.now))
			first = flow;
	}
	return first;
}

static int run_job(struct worker *worker, struct stream *const *streams, size_t count)
{
	scoped(job_clear) struct job job = { .flows = calloc(count, sizeof(*job.flows)) };
	struct flow *flow;
	int err = 0;

	if (!job.flows)
		return fail_nomem();
	for (; !err && job.count < count; job.count++)
		err = flow_open(&job.flows[job.count], worker, streams[job.count]);
	while (!err && !worker->decoding->failed && (flow = earliest(&job)))
		err = flow_run(flow);
	return err;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct decoding *decoding = worker->decoding;
	size_t step = decoding->streams_per_job, first;
	int err = sums_init(&worker->sums, decoding);

	while (!err && (first = atomic_fetch_add(&decoding->next_stream, step)) <
			       decoding->pt->streams.count) {
		err = run_job(worker, decoding->pt->streams.items + first, step);
		context_release_calls(worker);
	}
	if (!err)
		err = sums_flush(&worker->sums);
	if (err) {
		worker->err = err;
		worker->message = strdup(error_message());
		decoding->failed = true;
	}
	sums_clear(&worker->sums);
	blocks_clear(&worker->blocks);
	return NULL;
}

static size_t count_workers(const struct decoding *decoding)
{
	size_t jobs = decoding->pt->streams.count / decoding->streams_per_job;
	cpu_set_t allowed;
	size_t cpus = MAX_WORKERS;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		cpus = CPU_COUNT(&allowed);
	return MIN(MIN(jobs, cpus), MAX_WORKERS) ?: 1;
}

/* This thread is the first worker, and does the share of any that cannot be started. */
static void run_workers(struct worker *workers, size_t count)
{
	struct decoding *decoding = workers->decoding;
	PROGRESS_STEP(&decoding->progress, "decoding the Intel PT trace");
	size_t started = 1;

	vec_for_each(stream, &decoding->pt->streams)
		decoding->progress.total += (*stream)->size;
	while (started < count &&
	       !pthread_create(&workers[started].thread, NULL, work, &workers[started]))
		started++;
	work(&workers[0]);
	while (--started)
		pthread_join(workers[started].thread, NULL);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int add_up_workers(struct intel_pt *pt, struct worker *workers, size_t count,
			  struct intel_pt_totals *totals)
{
	uint64_t sampled_cycles = 0;
	bool saw_cyc = false;
	int err = 0;

	for (struct worker *worker = workers; worker < workers + count; worker++) {
		totals->skipped_bytes += worker->totals.skipped_bytes;
		totals->instructions += worker->totals.instructions;
		totals->cycles += worker->totals.cycles;
		totals->skipped_cycles += worker->totals.skipped_cycles;
		totals->overflows += worker->totals.overflows;
		totals->errors += worker->totals.errors;
		sampled_cycles += worker->sampled_cycles;
		saw_cyc |= worker->saw_cyc;
		if (worker->err)
			err = fail(-worker->err, "%s", worker->message ?: "out of memory");
		free(worker->message);
	}
	vec_sort(&pt->missing, compare_paths);
	totals->missing = pt->missing.items;
	totals->missing_count = pt->missing.count;
	if (!err)
		note_outcome(pt, totals, saw_cyc, sampled_cycles);
	return err;
}

static int add_event(struct decoding *decoding, enum synthesised kind, bool wanted)
{
	bool is_cycles = kind == SYNTHESISED_CYCLES;

	if (!wanted)
		return 0;

	struct recorded_event *event =
		recording_add_event(decoding->pt->recording, is_cycles ? "cycles" : "instructions");

	if (!event)
		return -ENOMEM;
	event->synthesised = true;
	event->attr.type = PERF_TYPE_HARDWARE;
	event->attr.config = is_cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS;
	event->attr.sample_type = decoding->chain_depth ? PERF_SAMPLE_CALLCHAIN : 0;
	decoding->events[kind] = event->index;
	return 0;
}

static int prepare(struct decoding *decoding, struct intel_pt_totals *totals)
{
	struct intel_pt *pt = decoding->pt;
	int err = trace_finish(pt, totals);

	if (err)
		return err;
	if (!pt->config.has_branches)
		return fail(ENOTSUP,
			    "the Intel PT trace leaves out branches, so the code cannot be "
			    "followed; record without branch=0 and notnt");

	/* A thread takes its calls from CPU to CPU, so chains need the streams in order of time. */
	if (decoding->chain_depth && pt->switches.count && pt->streams.count > 1 &&
	    pt->streams.items[0]->cpu >= 0)
		decoding->streams_per_job = pt->streams.count;
	err = add_event(decoding, SYNTHESISED_CYCLES, pt->options.cycles);
	if (err)
		return err;
	return add_event(decoding, SYNTHESISED_INSTRUCTIONS, pt->options.instructions);
}

int intel_pt_decode(struct intel_pt *pt, const struct machine *machine, struct sample_sink *sink,
		    struct intel_pt_totals *totals)
{
	struct decoding decoding = {
		.pt = pt,
		.machine = machine,
		.chain_depth = sink->wants_chains ? pt->options.chain_depth : 0,
		.streams_per_job = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.sink = sink,
	};
	struct worker workers[MAX_WORKERS];

	*totals = (struct intel_pt_totals){};

	int err = prepare(&decoding, totals);

	if (err)
		return err;

	size_t count = count_workers(&decoding);

	for (size_t i = 0; i < MAX_WORKERS; i++)
		workers[i] = (struct worker){ .decoding = &decoding };
	run_workers(workers, count);
	return add_up_workers(pt, workers, count, totals);
}
