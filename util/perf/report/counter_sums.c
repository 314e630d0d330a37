#include "util/perf/report/counter_sums.h"

#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/stats/multiplex.h"

#define SLICES_MAX (8 << 20)

/*
 * The readings of one counter. It is scaled for multiplexing once, at the end, since it may not
 * have run at all between two readings.
 */
struct stream_sum {
	struct counter_total *total;
	uint64_t value, enabled_ns, running_ns;
	uint64_t time; /* of its last reading */
};

static struct counter_total *get_total(struct counter_sums *sums, const struct reading *reading)
{
	uint64_t key = (uint64_t)reading->event << 32 | (uint32_t)reading->socket;
	struct counter_total *total = map_get(&sums->by_event_and_socket, key);

	if (total)
		return total;
	total = malloc(sizeof(*total));
	if (!total || vec_push(&sums->totals, total)) {
		free(total);
		return NULL;
	}
	*total = (struct counter_total){ reading->event, reading->socket, .from = UINT64_MAX };
	if (map_put(&sums->by_event_and_socket, key, total))
		return NULL;
	return total;
}

static struct stream_sum *get_stream(struct counter_sums *sums, const struct reading *reading)
{
	struct counter_total *total = get_total(sums, reading);
	uint64_t key = reading->stream ^ (uintptr_t)total * HASH_SPREAD;
	struct stream_sum *stream = map_get(&sums->streams, key);

	if (stream || !total)
		return stream;
	stream = map_add_zeroed(&sums->streams, key, sizeof(*stream));
	if (!stream)
		return NULL;
	*stream = (struct stream_sum){
		total,
		.time = reading->time - MIN(reading->time, reading->enabled_ns),
	};
	return stream;
}

static int add_slices(struct counter_sums *sums, struct counter_total *total, uint64_t last)
{
	if (last < total->slices.count)
		return 0;
	if (last - total->slices.count >= SLICES_MAX - sums->slices)
		return fail(E2BIG, "its counters have more than %d rates; give -I a longer time",
			    SLICES_MAX);
	for (; total->slices.count <= last; sums->slices++) {
		if (!vec_add(&total->slices))
			return -ENOMEM;
	}
	return 0;
}

/* Shares a value out among the intervals, evenly over the time [from, until). */
static int share_out(struct counter_sums *sums, struct counter_total *total, double value,
		     uint64_t from, uint64_t until)
{
	uint64_t length = sums->interval_ns;
	uint64_t first = from / length, last = (until - 1) / length;
	double per_ns = value / (until - from);
	int err = add_slices(sums, total, last);
	struct counter_slice *slices = total->slices.items;

	if (err)
		return err;
	if (first == last) {
		slices[first].value += value;
		return 0;
	}
	slices[first].value += per_ns * (length - from % length);
	slices[last].value += per_ns * (until - last * length);
	slices[first + 1].step += per_ns * length;
	slices[last].step -= per_ns * length;
	return 0;
}

static uint64_t estimate(uint64_t value, uint64_t enabled_ns, uint64_t running_ns)
{
	if (!running_ns)
		return value;
	return multiplex_scale(value, enabled_ns, running_ns);
}

int counter_sums_add(struct counter_sums *sums, const struct reading *reading)
{
	struct stream_sum *stream = get_stream(sums, reading);
	uint64_t from, until = MAX(reading->time, 1);
	struct counter_total *total;

	if (!stream)
		return fail_nomem();
	from = MIN(stream->time, until - 1);
	stream->time = until;
	stream->value += reading->value;
	stream->enabled_ns += reading->enabled_ns;
	stream->running_ns += reading->running_ns;
	total = stream->total;
	total->readings++;
	total->from = MIN(total->from, from);
	total->until = MAX(total->until, until);
	if (!sums->interval_ns)
		return 0;
	return share_out(sums, total,
			 estimate(reading->value, reading->enabled_ns, reading->running_ns), from,
			 until);
}

static int compare_totals(const void *left, const void *right)
{
	const struct counter_total *a = *(struct counter_total *const *)left;
	const struct counter_total *b = *(struct counter_total *const *)right;

	return COMPARE(a->socket, b->socket) ?: COMPARE(a->event, b->event);
}

void counter_sums_finish(struct counter_sums *sums)
{
	map_for_each(entry, &sums->streams) {
		const struct stream_sum *stream = entry->value;

		stream->total->value +=
			estimate(stream->value, stream->enabled_ns, stream->running_ns);
		stream->total->enabled_ns += stream->enabled_ns;
		stream->total->running_ns += stream->running_ns;
	}
	vec_for_each(total, &sums->totals) {
		double level = 0;

		vec_for_each(slice, &(*total)->slices) {
			level += slice->step;
			slice->value += MAX(level, 0);
		}
	}
	vec_sort(&sums->totals, compare_totals);
}

double counter_sums_rate(const struct counter_sums *sums, const struct counter_total *total,
			 uint64_t interval)
{
	uint64_t start = interval * sums->interval_ns;
	uint64_t from = MAX(total->from, start);
	uint64_t until = MIN(total->until, start + sums->interval_ns);

	if (interval >= total->slices.count || from >= until)
		return -1;
	return total->slices.items[interval].value * NS_PER_SEC / (until - from);
}

void counter_sums_clear(struct counter_sums *sums)
{
	vec_for_each(total, &sums->totals) {
		vec_free(&(*total)->slices);
		free(*total);
	}
	vec_free(&sums->totals);
	map_clear(&sums->by_event_and_socket, NULL);
	map_clear(&sums->streams, free);
}
