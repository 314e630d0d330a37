#include "util/perf/sampling/ring.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/* Writable, so that the kernel sees the tail and never overwrites what has not been read. */
static void *map_shared(int fd, uint64_t size, uint64_t offset)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	return start == MAP_FAILED ? NULL : start;
}

int ring_map(struct ring *ring, uint64_t bytes, uint64_t aux_bytes)
{
	uint64_t size = getpagesize() + bytes;

	ring->control = map_shared(ring->fd, size, 0);
	if (!ring->control)
		return -errno;
	if (!aux_bytes)
		return 0;
	ring->control->aux_offset = size;
	ring->control->aux_size = aux_bytes;
	ring->aux = map_shared(ring->fd, aux_bytes, size);
	return ring->aux ? 0 : -errno;
}

void ring_unmap(struct ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->control->aux_size);
	if (ring->control)
		munmap(ring->control, ring->control->data_offset + ring->control->data_size);
	ring->aux = NULL;
	ring->control = NULL;
}

/* Finds length bytes at a position, which never wraps. The second part is what does wrap around. */
static void locate(char *area, uint64_t size, uint64_t position, uint64_t length,
		   struct iovec parts[2])
{
	uint64_t offset = position & (size - 1), first = MIN(length, size - offset);

	parts[0] = (struct iovec){ area + offset, first };
	parts[1] = (struct iovec){ area, length - first };
}

/* A ring counts as full once a mapping with its path, or a sample with its stack, may not fit. */
static void note_if_full(struct ring *ring)
{
	const struct perf_event_mmap_page *control = ring->control;
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	uint64_t room = control->data_size - (head - control->data_tail);

	if (room < MAX(MIN(PATH_MAX, control->data_size / 2), ring->longest))
		ring->full_at = head;
}

bool ring_ended_full(const struct ring *ring)
{
	return ring->full_at && ring->full_at == ring->control->data_head;
}

void ring_drain(struct ring *ring,
		void (*visit)(void *context, const struct perf_event_header *record), void *context)
{
	struct perf_event_mmap_page *control = ring->control;
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = control->data_tail, size = control->data_size;
	char *data = (char *)control + control->data_offset;
	uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];

	if (tail == head)
		return;
	while (tail < head) {
		/* Records are aligned, so a header is never split. */
		const struct perf_event_header *record = (void *)(data + (tail & (size - 1)));
		struct iovec parts[2];

		locate(data, size, tail, record->size, parts);
		tail += record->size;
		ring->longest = MAX(ring->longest, record->size);
		if (parts[1].iov_len) {
			memcpy(mempcpy(joined, parts[0].iov_base, parts[0].iov_len),
			       parts[1].iov_base, parts[1].iov_len);
			record = (void *)joined;
		}
		visit(context, record);
	}
	note_if_full(ring);
	__atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
}

uint64_t ring_copy_trace(struct ring *ring, uint64_t (*now)(void), struct datafile *file)
{
	struct perf_event_mmap_page *control = ring->control;
	uint64_t head = __atomic_load_n(&control->aux_head, __ATOMIC_ACQUIRE);
	uint64_t tail = control->aux_tail;
	struct record_auxtrace record = {
		.offset = tail, .ring = ring->cpu, .tid = -1, .cpu = ring->cpu
	};
	struct iovec parts[2];

	if (tail == head)
		return 0;
	record.reference = now();
	locate(ring->aux, control->aux_size, tail, head - tail, parts);
	datafile_add_trace(file, record, parts);
	__atomic_store_n(&control->aux_tail, head, __ATOMIC_RELEASE);
	return head - tail;
}
