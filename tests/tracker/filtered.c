/*
 * Has the BPF engine time this program's own sleeps with a filter at their return, and prints the
 * series as JSON. Of 35 sleeps, 5 are longer than the filter asks for.
 */
#include <err.h>
#include <jansson.h>
#include <time.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/bpf/latency.h"

static void check(int err)
{
	if (err)
		errx(1, "%s", error_message());
}

int main(void)
{
	scoped(tasks_clear) struct tasks tasks = { .scope = TASKS_LISTED };
	scoped(probe_set_clear) struct probe_set probes = {};
	scoped(result_clear) struct result result = { .kind = RESULT_LATENCY };
	const struct latency_config config = { &tasks, &probes, .shortest_ns = 10 * NS_PER_MS };
	guarded(engine_destroy) struct engine *engine = NULL;
	json_t *series;

	check(vec_push(&tasks.pids, getpid()));
	check(latency_resolve((char *[]){ "hrtimer_nanosleep" }, 1, &probes));
	check(latency_engine_create(&config, &engine));
	check(engine->ops->prepare(engine));
	check(engine->ops->start(engine));
	for (int i = 0; i < 35; i++)
		nanosleep(&(struct timespec){ 0, i % 7 ? 1000 : 20 * NS_PER_MS }, NULL);
	check(engine->ops->stop(engine));
	check(engine->ops->snapshot(engine, &result, true));
	series = series_to_json(result.series.items, &result);
	json_dumpf(series, stdout, 0);
	json_decref(series);
	return 0;
}
