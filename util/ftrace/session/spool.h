/*
 * A scratch file for the pages of one CPU that the decoder has no time for yet. They are stored
 * compressed, and leave in the order in which they came. One thread puts while another takes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the spools of a run share. Zeroed holds nothing. */
struct spool_pool {
	uint64_t memory_bytes; /* that were free at the start; a scratch file can be in memory */
	uint64_t used_bytes;
	struct ZSTD_DCtx_s *inflater; /* of the one thread that takes */
	void *packed;
};

void spool_pool_clear(struct spool_pool *pool);

struct spool {
	struct spool_pool *pool;
	size_t batch_size; /* the most that is put at once */
	int fd; /* -1 until the first put */
	uint64_t limit_bytes; /* for all spools of the pool together */
	uint64_t put_offset;
	struct ZSTD_CCtx_s *deflater;
	void *packed;
	uint64_t take_offset, freed_offset;
	bool keeps_space; /* the file system can't make holes */
};

void spool_init(struct spool *spool, struct spool_pool *pool, size_t batch_size);
void spool_clear(struct spool *spool);

/* Stores the pages, in packed_size bytes. Fails at the limit, and if the file can't be written. */
int spool_put(struct spool *spool, const void *pages, size_t size, size_t *packed_size);

/* Gives back the oldest pages, for which spool_put() gave that size. */
int spool_take(struct spool *spool, size_t packed_size, void *pages);
