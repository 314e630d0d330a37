/*
 * Walks the records of one ring buffer page, which events/header_page and header_event describe.
 * libtraceevent's kbuffer does the same, but costs as much as all the rest of the decoding, and
 * misses the mark of loss on a page that opens with a time record.
 */
#pragma once

#include <endian.h>

#include "util/ftrace/decode/layout.h"

#define PAGE_LOST \
	(UINT64_C(1) << 31) /* in the commit word: records were dropped before this page */
#define PAGE_LOST_STORED (UINT64_C(1) << 30) /* and their number follows the data */
#define PAGE_DELTA_BITS 27
#define PAGE_TYPE_BITS 5

/* Types 1 to 28 are records of that many 32-bit words. */
enum {
	PAGE_LONG_RECORD = 0,
	PAGE_PADDING = 29,
	PAGE_TIME_EXTEND,
	PAGE_TIME_STAMP,
};

/* Zeroed has no records. */
struct page_cursor {
	const char *next;
	const char *end;
	const char *record; /* these three describe the current one */
	uint32_t size;
	uint64_t time_ns;
	uint64_t count; /* of the records so far, over all pages */
};

/* What takes the records of all CPUs, in time order. An error ends the reading. */
struct page_reader {
	/*
	 * Takes the cursor's record, and the page's next ones up to until_ns. Returns 1 if it
	 * leaves the cursor at a later record, and 0 at the end of the page.
	 */
	int (*records)(void *context, uint32_t cpu, struct page_cursor *at, uint64_t until_ns);
	/* Optional. Comes before any CPU's records that are later than from_ns. count may be 0. */
	int (*loss)(void *context, uint32_t cpu, uint64_t from_ns, uint64_t until_ns,
		    uint64_t count);
};

/* Returns whether records were lost before the page. lost is how many, or 0 if it does not say. */
static inline bool page_open(struct page_cursor *cursor, const struct ftrace_layout *layout,
			     const char *page, uint64_t *lost)
{
	uint64_t commit = field64(page, sizeof(uint64_t));
	uint32_t room = layout->page_size - layout->page_data;
	uint32_t used = commit & (PAGE_LOST_STORED - 1);

	cursor->time_ns = field64(page, 0);
	cursor->next = page + layout->page_data;
	cursor->end = cursor->next + (used < room ? used : room);
	*lost = commit & PAGE_LOST_STORED && used + sizeof(*lost) <= room ? field64(cursor->end, 0)
									  : 0;
	return commit & PAGE_LOST;
}

/* Moves to the next record; false at the end of the page. */
static inline bool page_next(struct page_cursor *cursor)
{
	while (cursor->end - cursor->next >= 8) {
		const char *body = cursor->next + 4;
		uint32_t header = field32(cursor->next, 0), type, size;
		uint64_t delta;

		if (BYTE_ORDER == BIG_ENDIAN)
			header = header << PAGE_TYPE_BITS | header >> PAGE_DELTA_BITS;
		type = header % (1U << PAGE_TYPE_BITS);
		delta = header >> PAGE_TYPE_BITS;
		size = type * 4;
		if (type >= PAGE_TIME_EXTEND) {
			delta += (uint64_t)field32(body, 0) << PAGE_DELTA_BITS;
			cursor->time_ns = delta + (type == PAGE_TIME_STAMP ? 0 : cursor->time_ns);
			cursor->next += 8;
			continue;
		}
		if (type == PAGE_LONG_RECORD || type == PAGE_PADDING) {
			/* Padding without a time fills the rest of the page. */
			if (type == PAGE_PADDING && !delta)
				break;
			size = field32(body, 0) - 4;
			body += 4;
		}
		if (size > cursor->end - body)
			break;
		cursor->next = body + size;
		cursor->time_ns += delta;
		if (type == PAGE_PADDING)
			continue;
		cursor->record = body;
		cursor->size = size;
		cursor->count++;
		return true;
	}
	return false;
}
