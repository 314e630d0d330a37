#include "util/perf/replay/order.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/macros.h"
#include "util/base/scope.h"

/* Samples whose stacks must be copied come in larger rounds. Only what is used takes memory. */
#define BATCH_SIZE SIZE_OR_FUZZED(2 << 20, 80 << 10)
#define BATCH_SIZE_WITH_STACKS SIZE_OR_FUZZED(12 << 20, 80 << 10)

#define PREFETCHED_WORDS 128
#define CACHE_LINE_WORDS 8

/*
 * One damaged time in the far future would end all ordering. So a time that is not sound counts
 * only as far as the one before it bears it out.
 */
static void see_time(struct order *order, uint64_t time)
{
	uint64_t previous = order->times.previous;

	if (!time_is_sound(&order->times, time))
		time = MIN(time, previous);
	order->latest = MAX(order->latest, time);
}

int order_add_record(struct order *order, const struct record *record)
{
	struct held_record held = { *record, order->serial++ };

	if (!record->sample.time || record->sample.time == TIME_LATEST)
		return order->ops->record(order, record);
	if (record_keep(&held.record))
		return -ENOMEM;
	if (vec_push(&order->records, held)) {
		free((void *)held.record.header);
		return -ENOMEM;
	}
	see_time(order, record->sample.time);
	return 0;
}

static int compare_held(const void *left, const void *right)
{
	const struct held_record *a = left, *b = right;

	if (a->record.sample.time != b->record.sample.time)
		return COMPARE(a->record.sample.time, b->record.sample.time);
	return COMPARE(a->serial, b->serial);
}

static int pass_records(struct order *order, uint64_t limit)
{
	size_t kept = 0;
	int err = 0;

	vec_sort(&order->records, compare_held);
	vec_for_each(held, &order->records) {
		if (err || held->record.sample.time > limit) {
			order->records.items[kept++] = *held;
			continue;
		}
		err = order->ops->record(order, &held->record);
		free((void *)held->record.header);
	}
	order->records.count = kept;
	return err;
}

static int spill(struct sample_batch *batch)
{
	int err = 0;

	if (batch->spill < 0)
		err = scratch_open(&batch->spill);
	if (!err)
		err = scratch_append(batch->spill, batch->bytes, batch->used);
	if (!err)
		err = vec_push(&batch->spilled, batch->used);
	batch->used = 0;
	return err;
}

static size_t copied_user_words(const struct sample *sample)
{
	return sample->user_lasts ? 0 : sample->user_words;
}

/* In a batch, a sample is followed by its chain and by those user words. */
static size_t held_size(const struct sample *sample)
{
	return sizeof(*sample) + (sample->depth + copied_user_words(sample)) * sizeof(uint64_t);
}

static int hold_sample(struct sample_batch *batch, const struct sample *sample)
{
	size_t limit = copied_user_words(sample) ? BATCH_SIZE_WITH_STACKS : BATCH_SIZE;
	char *end;

	if (!batch->bytes && !(batch->bytes = malloc(BATCH_SIZE_WITH_STACKS)))
		return fail_nomem();
	if (batch->used + held_size(sample) > limit) {
		int err = spill(batch);

		if (err)
			return err;
	}
	end = mempcpy(batch->bytes + batch->used, sample, sizeof(*sample));
	if (sample->depth)
		end = mempcpy(end, sample->chain, sample->depth * sizeof(uint64_t));
	if (copied_user_words(sample))
		memcpy(end, sample->user, sample->user_words * sizeof(uint64_t));
	batch->used += held_size(sample);
	return 0;
}

int order_add_sample(struct order *order, const struct sample *sample)
{
	if (sample->time == TIME_LATEST)
		return order->ops->sample(order, sample);
	see_time(order, sample->time);
	return hold_sample(&order->newer, sample);
}

int order_postpone(struct order *order, const struct sample *sample)
{
	return hold_sample(&order->postponed, sample);
}

/* A stack in a mapped file is not in the cache, and the unwinder would wait for each line in turn.
 */
static void prefetch_stack(const struct sample *sample)
{
	size_t words = sample->user_lasts ? MIN(sample->user_words, PREFETCHED_WORDS) : 0;

	for (size_t i = 0; i < words; i += CACHE_LINE_WORDS)
		__builtin_prefetch(sample->user + i);
}

static int pass_piece(struct order *order, char *bytes, size_t size)
{
	int err = 0;

	for (size_t at = 0; !err && at < size;) {
		struct sample *sample = (void *)(bytes + at);

		sample->chain = (const void *)(sample + 1);
		if (!sample->user_lasts)
			sample->user = sample->chain + sample->depth;
		at += held_size(sample);
		if (at < size)
			prefetch_stack((const void *)(bytes + at));
		err = order->ops->sample(order, sample);
	}
	return err;
}

static int pass_samples(struct order *order, struct sample_batch *batch)
{
	int err = pass_piece(order, batch->bytes, batch->used);
	uint64_t position = 0;

	for (size_t i = 0; !err && i < batch->spilled.count; i++) {
		size_t size = batch->spilled.items[i];

		if (pread(batch->spill, batch->bytes, size, position) != (ssize_t)size)
			return fail(EIO, "cannot read a temporary file back");
		position += size;
		err = pass_piece(order, batch->bytes, size);
	}
	batch->used = batch->spilled.count = 0;
	close_fd(&batch->spill);
	return err;
}

int order_resume(struct order *order)
{
	return pass_samples(order, &order->postponed);
}

int order_end_round(struct order *order)
{
	int err = pass_records(order, order->limit);
	struct sample_batch emptied;

	if (err)
		return err;
	err = pass_samples(order, &order->older);
	if (err)
		return err;
	emptied = order->older;
	order->older = order->newer;
	order->newer = emptied;
	order->ops->passed(order, order->last_limit);
	order->last_limit = order->limit;
	order->limit = order->latest;
	return 0;
}

int order_finish(struct order *order)
{
	int err = pass_records(order, TIME_LATEST);

	if (err)
		return err;
	err = pass_samples(order, &order->older);
	if (err)
		return err;
	return pass_samples(order, &order->newer);
}

static void batch_clear(struct sample_batch *batch)
{
	free(take_ptr(batch->bytes));
	close_fd(&batch->spill);
	vec_free(&batch->spilled);
}

void order_clear(struct order *order)
{
	vec_for_each(held, &order->records)
		free((void *)held->record.header);
	vec_free(&order->records);
	batch_clear(&order->older);
	batch_clear(&order->newer);
	batch_clear(&order->postponed);
}
