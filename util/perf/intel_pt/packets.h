/* The packets of one stream, which libipt decodes from a window that slides over the file. */
#pragma once

#include <intel-pt.h>

#include "util/perf/intel_pt/trace.h"

#include "util/base/progress.h"

/* What can interrupt the decoding of a stream. Its steps return 0, one of these, or -errno. */
enum decode_status {
	DECODE_END = 1,
	DECODE_GAP,
	DECODE_OVERFLOW,
	DECODE_BAD_PACKET,
	DECODE_MISPLACED_PACKET,
	DECODE_NO_CODE,
	DECODE_UNKNOWN_CALLER,
	DECODE_BAD_INSTRUCTION,
	DECODE_ENDLESS_LOOP,
	DECODE_MISMATCH,
};

struct packets {
	const struct stream *stream;
	int fd;
	struct progress *progress; /* which all streams share */
	size_t chunk; /* the index of the chunk that is being read */
	uint64_t chunk_done; /* how many of its bytes have been read */
	uint64_t reference_tsc;
	uint8_t *window;
	size_t capacity, filled, at;
	size_t refill_at;
	uint64_t window_offset; /* in the stream */
	struct pt_packet_decoder *decoder, *lookahead;
};

int packets_open(struct packets *packets, const struct stream *stream, int fd,
		 struct progress *progress);
void packets_close(struct packets *packets);

/* The next packet that is no padding. Returns 0, a decode_status or a negative errno. */
int packets_next(struct packets *packets, struct pt_packet *packet);

/* Moves to the next PSB, gap or end, and adds the bytes passed, but for padding, to *skipped. */
int packets_seek_psb(struct packets *packets, uint64_t *skipped);

/* Looks at what packets_next() will give, for some kilobytes. False where the view ends. */
void packets_peek_begin(struct packets *packets);
bool packets_peek(struct packets *packets, struct pt_packet *packet);

static inline uint64_t packets_offset(const struct packets *packets)
{
	return packets->window_offset + packets->at;
}
