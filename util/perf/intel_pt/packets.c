#include "util/perf/intel_pt/packets.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/macros.h"

#define WINDOW_SIZE SIZE_OR_FUZZED((size_t)256 << 10, 256)
#define PEEK_SIZE SIZE_OR_FUZZED((size_t)32 << 10, 64)

static const uint8_t psb[16] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
				 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };

/* NULL at the end of the stream. */
static const struct chunk *next_chunk(const struct packets *packets)
{
	const struct stream *stream = packets->stream;

	return packets->chunk < stream->chunks.count ? &stream->chunks.items[packets->chunk] : NULL;
}

/* The window never holds bytes from both sides of a gap. */
static bool can_read_on(const struct packets *packets)
{
	const struct chunk *chunk = next_chunk(packets);

	return chunk && (packets->chunk_done || !chunk->after_gap);
}

static int read_some(struct packets *packets)
{
	const struct chunk *chunk = next_chunk(packets);
	size_t size = MIN(chunk->size - packets->chunk_done, packets->capacity - packets->filled);
	ssize_t got = pread(packets->fd, packets->window + packets->filled, size,
			    chunk->position + packets->chunk_done);

	if (got < 0)
		return fail(errno, "cannot read the Intel PT trace: %m");
	packets->reference_tsc = chunk->reference_tsc;
	packets->filled += got;
	packets->chunk_done += got;
	packets->progress->done += got;
	if (!got || packets->chunk_done == chunk->size) {
		packets->chunk++;
		packets->chunk_done = 0;
	}
	return 0;
}

static void free_decoders(struct packets *packets)
{
	pt_pkt_free_decoder(take_ptr(packets->decoder));
	pt_pkt_free_decoder(take_ptr(packets->lookahead));
}

static int refill(struct packets *packets, bool across_gap)
{
	struct pt_config config;
	int err = 0;

	packets->filled -= packets->at;
	memmove(packets->window, packets->window + packets->at, packets->filled);
	packets->window_offset += packets->at;
	packets->at = 0;
	if (across_gap)
		err = read_some(packets);
	while (!err && packets->filled < packets->capacity && can_read_on(packets))
		err = read_some(packets);
	if (err)
		return err;
	packets->refill_at = can_read_on(packets) ? packets->filled - PEEK_SIZE : SIZE_MAX;

	pt_config_init(&config);
	config.begin = packets->window;
	config.end = packets->window + packets->filled;
	free_decoders(packets);
	packets->decoder = pt_pkt_alloc_decoder(&config);
	packets->lookahead = pt_pkt_alloc_decoder(&config);
	if (!packets->decoder || !packets->lookahead)
		return fail_nomem();
	pt_pkt_sync_set(packets->decoder, 0);
	return 0;
}

int packets_open(struct packets *packets, const struct stream *stream, int fd,
		 struct progress *progress)
{
	/* A short stream fits with a byte to spare, so it is read to its end at once. */
	*packets = (struct packets){
		.stream = stream,
		.fd = fd,
		.progress = progress,
		.capacity = MIN(stream->size, WINDOW_SIZE) + 1,
	};
	packets->window = malloc(packets->capacity);
	if (!packets->window)
		return fail_nomem();
	return refill(packets, false);
}

void packets_close(struct packets *packets)
{
	free_decoders(packets);
	free(take_ptr(packets->window));
}

/* Drops the part of a packet that may be left, and moves on to what follows the gap. */
static int run_out(struct packets *packets)
{
	int err;

	packets->at = packets->filled;
	if (!next_chunk(packets))
		return DECODE_END;
	err = refill(packets, true);
	if (err)
		return err;
	return DECODE_GAP;
}

int packets_next(struct packets *packets, struct pt_packet *packet)
{
	do {
		int size;

		if (packets->at >= packets->refill_at) {
			int err = refill(packets, false);

			if (err)
				return err;
		}
		size = pt_pkt_next(packets->decoder, packet, sizeof(*packet));
		if (size == -pte_eos)
			return run_out(packets);
		if (size <= 0)
			return DECODE_BAD_PACKET;
		packets->at += size;
	} while (packet->type == ppt_pad);
	return 0;
}

static void pass_to(struct packets *packets, size_t at, uint64_t *skipped)
{
	size_t end = at;

	while (end > packets->at && !packets->window[end - 1])
		end--;
	*skipped += end - packets->at;
	packets->at = at;
	pt_pkt_sync_set(packets->decoder, at);
}

int packets_seek_psb(struct packets *packets, uint64_t *skipped)
{
	int err = 0;

	while (!err) {
		const uint8_t *found = memmem(packets->window + packets->at,
					      packets->filled - packets->at, psb, sizeof(psb));

		if (found || !can_read_on(packets)) {
			pass_to(packets,
				found ? (size_t)(found - packets->window) : packets->filled,
				skipped);
			break;
		}
		pass_to(packets, packets->filled - sizeof(psb), skipped);
		err = refill(packets, false);
	}
	return err;
}

void packets_peek_begin(struct packets *packets)
{
	pt_pkt_sync_set(packets->lookahead, packets->at);
}

bool packets_peek(struct packets *packets, struct pt_packet *packet)
{
	do {
		if (pt_pkt_next(packets->lookahead, packet, sizeof(*packet)) <= 0)
			return false;
	} while (packet->type == ppt_pad);
	return true;
}
