#include "util/perf/sampling/collector.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/perf/sampling/pt.h"
#include "util/perf/sampling/sideband.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

/* The defaults per CPU, which shrink to fit the totals, and further if they can't be locked. */
#define RING_DEFAULT (2 * MIB)
#define RING_DEFAULT_WITH_STACKS (8 * MIB)
#define RING_TOTAL (128 * MIB)
#define RING_FLOOR (512 * KIB)
#define AUX_DEFAULT (32 * MIB)
#define AUX_TOTAL (512 * MIB)
#define AUX_FLOOR (4 * MIB)
#define LAST_RESORT (64 * KIB)

/* How every sample starts, after its id if it has one. */
struct sample_start {
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time;
};

static struct ring *ring_of(const struct collector *collector, int cpu)
{
	vec_for_each(ring, &collector->rings) {
		if (ring->cpu == cpu)
			return ring;
	}
	return NULL;
}

/* Adds a ring for each CPU that has none yet. It is mapped through owner, unless that is NULL. */
static int add_rings(struct collector *collector, const struct planned_event *owner)
{
	vec_for_each(descriptor, &collector->attachment->descriptors) {
		struct ring ring = { .cpu = descriptor->cpu, .fd = descriptor->fd };

		if (descriptor->event->role == ROLE_COUNTS || (owner && descriptor->event != owner))
			continue;
		if (!ring_of(collector, ring.cpu) && vec_push(&collector->rings, ring))
			return -ENOMEM;
	}
	return 0;
}

static uint64_t default_size(uint64_t size, uint64_t floor, uint64_t total, size_t rings)
{
	while (size > floor && size * rings > total)
		size /= 2;
	return size;
}

/* Maps all rings or none. traced is how many of them, from the first on, get an AUX area. */
static int try_mapping(struct collector *collector, size_t traced)
{
	const struct sampling_totals *sizes = collector->totals;
	int err = 0;

	for (size_t i = 0; !err && i < collector->rings.count; i++)
		err = ring_map(&collector->rings.items[i], sizes->ring_bytes,
			       i < traced ? sizes->aux_bytes : 0);
	for (size_t i = 0; err && i < collector->rings.count; i++)
		ring_unmap(&collector->rings.items[i]);
	return err;
}

/* Halves the larger of the sizes that the user left open. */
static bool shrink(struct sampling_totals *sizes, const struct sampling_options *options)
{
	uint64_t ring = options->ring_bytes ? 0 : sizes->ring_bytes;
	uint64_t aux = options->aux_bytes ? 0 : sizes->aux_bytes;

	if (MAX(ring, aux) <= LAST_RESORT)
		return false;
	if (aux > ring)
		sizes->aux_bytes /= 2;
	else
		sizes->ring_bytes /= 2;
	return true;
}

static int map_rings(struct collector *collector, const struct sampling_options *options,
		     size_t traced)
{
	struct sampling_totals *sizes = collector->totals;
	size_t count = collector->rings.count;
	uint64_t ring_wanted = options->stack_bytes ? RING_DEFAULT_WITH_STACKS : RING_DEFAULT;
	uint64_t ring_default = default_size(ring_wanted, RING_FLOOR, RING_TOTAL, count);
	uint64_t aux_default = default_size(AUX_DEFAULT, AUX_FLOOR, AUX_TOTAL, traced);
	int err;

	sizes->ring_bytes = options->ring_bytes ?: ring_default;
	if (traced)
		sizes->aux_bytes = options->aux_bytes ?: aux_default;
	do
		err = try_mapping(collector, traced);
	while ((err == -EPERM || err == -ENOMEM) && shrink(sizes, options));
	if (err)
		return fail(-err, "cannot map %s for each of %zu CPUs: %m; ask for less with -m%s",
			    format_size(sizes->ring_bytes + sizes->aux_bytes).text, count,
			    err == -EPERM ? ", or raise ulimit -l" : "");
	log_verbose("%zu rings of %s", count, format_size(sizes->ring_bytes).text);
	return 0;
}

static int share_rings(const struct collector *collector, uint64_t first_id)
{
	vec_for_each(descriptor, &collector->attachment->descriptors) {
		const struct ring *ring = ring_of(collector, descriptor->cpu);

		if (descriptor->id < first_id || descriptor->event->role == ROLE_COUNTS)
			continue;
		if (descriptor->fd != ring->fd &&
		    ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
			return fail(errno, "cannot give %s a ring on CPU %d: %m",
				    descriptor->event->counter->name, descriptor->cpu);
	}
	return 0;
}

/* Returns how many rings there are up to the last that is to have an AUX area, or an error. */
static int add_missing_rings(struct collector *collector, const struct plan *plan)
{
	/* An AUX area can be mapped only through the event that fills it. */
	int err = plan->tracer ? add_rings(collector, plan->tracer) : 0;
	int traced = plan->tracer ? collector->rings.count : 0;

	if (!err)
		err = add_rings(collector, NULL);
	if (err)
		return err;
	return traced;
}

int collector_open(struct collector *collector, const struct plan *plan,
		   const struct sampling_options *options)
{
	int traced, err;

	collector->has_identifier = plan->sideband->attr.sample_type & PERF_SAMPLE_IDENTIFIER;
	collector->own_pid = plan->sideband->whole_cpus ? getpid() : -1;
	if (collector->attachment->has_copies) {
		err = copies_init(&collector->copies, collector->attachment);
		if (err)
			return err;
	}
	traced = add_missing_rings(collector, plan);
	if (traced < 0)
		return traced;
	err = map_rings(collector, options, traced);
	if (err)
		return err;
	return share_rings(collector, 0);
}

int collector_add_cpu(struct collector *collector, const struct plan *plan, uint64_t first_id)
{
	const struct sampling_totals *sizes = collector->totals;
	size_t known = collector->rings.count;
	int traced = add_missing_rings(collector, plan);

	if (traced < 0)
		return traced;
	if (collector->rings.count > known) {
		struct ring *ring = &collector->rings.items[known];
		int err = ring_map(ring, sizes->ring_bytes,
				   (size_t)traced > known ? sizes->aux_bytes : 0);

		if (err) {
			ring_unmap(ring);
			collector->rings.count = known;
			return fail(-err, "cannot map a ring for CPU %d: %m", ring->cpu);
		}
	}
	vec_for_each(descriptor, &collector->attachment->descriptors) {
		if (descriptor->id >= first_id &&
		    map_put(&collector->file_ids, descriptor->id, (void *)descriptor->file_id))
			return -ENOMEM;
	}
	return share_rings(collector, first_id);
}

static void translate_id(const struct collector *collector, uint64_t *id)
{
	*id = (uintptr_t)map_get(&collector->file_ids, *id) ?: *id;
}

/* A perf.data lists its ids before its records, so a later event has to borrow one. */
static void add_with_file_ids(const struct collector *collector,
			      const struct perf_event_header *record)
{
	uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
	size_t last = record->size / sizeof(*words) - 1;

	memcpy(words, record, record->size);
	translate_id(collector, &words[record->type == PERF_RECORD_SAMPLE ? 1 : last]);
	if (record->type == PERF_RECORD_LOST)
		translate_id(collector, &words[1]);
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
		translate_id(collector, &words[2]);
		translate_id(collector, &words[3]);
	}
	datafile_add(collector->file, (const void *)words);
}

static bool take_sample(struct collector *collector, const struct perf_event_header *record)
{
	const uint64_t *id = (const void *)(record + 1);
	const struct sample_start *sample = (const void *)(id + collector->has_identifier);

	if (sample->pid == collector->own_pid ||
	    (collector->attachment->has_copies &&
	     !copies_keep(&collector->copies, sample->tid, *id)))
		return false;
	collector->last_time = MAX(collector->last_time, sample->time);
	collector->totals->samples++;
	return true;
}

/* Of the mappings that are not code, only a file's can hold unwind tables. */
static bool is_plain_data(const struct record_mmap2 *mapping)
{
	return mapping->header.misc & PERF_RECORD_MISC_MMAP_DATA &&
	       !sideband_may_hold_tables(mapping->path, mapping->flags & MAP_SHARED);
}

static void take_record(void *context, const struct perf_event_header *record)
{
	struct collector *collector = context;
	struct sampling_totals *totals = collector->totals;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (!take_sample(collector, record))
			return;
		break;
	case PERF_RECORD_MMAP2:
		if (is_plain_data((const void *)record))
			return;
		break;
	case PERF_RECORD_EXIT:
		copies_forget(&collector->copies, ((const struct record_task *)record)->tid);
		break;
	case PERF_RECORD_LOST:
		totals->lost += ((const struct record_lost *)record)->lost;
		break;
	case PERF_RECORD_THROTTLE:
		totals->throttles++;
		break;
	case PERF_RECORD_AUX:
		if (((const struct record_aux *)record)->flags & PERF_AUX_FLAG_TRUNCATED)
			totals->trace_gaps++;
		break;
	default:
		break;
	}
	if (collector->file_ids.count)
		add_with_file_ids(collector, record);
	else
		datafile_add(collector->file, record);
	if (collector->describing && record->type == PERF_RECORD_FORK)
		sideband_name_newborn(collector->file, (const void *)record);
}

void collector_drain(struct collector *collector)
{
	vec_for_each(ring, &collector->rings) {
		ring_drain(ring, take_record, collector);
		if (ring->aux)
			collector->totals->trace_bytes +=
				ring_copy_trace(ring, pt_read_tsc, collector->file);
	}
}

int collector_settle_losses(struct collector *collector)
{
	struct record_trailer trailer = { .pid = -1, .tid = -1, .time = collector->last_time };
	struct record_lost rest = { .header.type = PERF_RECORD_LOST };
	bool ended_full = false;
	uint64_t total = 0;

	vec_for_each(descriptor, &collector->attachment->descriptors) {
		struct record_lost_samples record = { .header.type = PERF_RECORD_LOST_SAMPLES };
		struct {
			uint64_t value, lost;
		} counts;

		if (descriptor->event->role == ROLE_COUNTS || !ring_of(collector, descriptor->cpu))
			continue;
		if (!(descriptor->event->attr.read_format & PERF_FORMAT_LOST)) {
			if (ring_ended_full(ring_of(collector, descriptor->cpu)))
				collector->totals->lost_uncounted = true;
			continue;
		}
		if (read(descriptor->fd, &counts, sizeof(counts)) != sizeof(counts))
			return fail(errno, "cannot read the losses of %s: %m",
				    descriptor->event->counter->name);
		if (!counts.lost)
			continue;
		ended_full |= ring_ended_full(ring_of(collector, descriptor->cpu));
		record.lost = counts.lost;
		total += counts.lost;
		trailer.cpu = descriptor->cpu;
		rest.id = trailer.id = descriptor->file_id;
		datafile_compose(collector->file, &record, sizeof(record), NULL, &trailer);
	}
	if (total <= collector->totals->lost)
		return 0;
	rest.lost = total - collector->totals->lost;
	/* The kernel tells of an overflow along with the next record, if one comes. */
	if (ended_full)
		collector->totals->lost = total;
	else
		collector->totals->dropped = rest.lost;
	datafile_compose(collector->file, &rest, sizeof(rest), NULL, &trailer);
	return 0;
}

void collector_clear(struct collector *collector)
{
	vec_for_each(ring, &collector->rings)
		ring_unmap(ring);
	vec_free(&collector->rings);
	map_clear(&collector->file_ids, NULL);
	copies_clear(&collector->copies);
}
