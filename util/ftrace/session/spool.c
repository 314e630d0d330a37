#include "util/ftrace/session/spool.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <zstd.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/number.h"
#include "util/base/scope.h"

/* The spools of a run take at most this much, and half of the free space and of the free memory. */
#define LIMIT_BYTES (UINT64_C(4) << 30)
/* What has been taken goes back to the file system in steps of this size. */
#define FREE_STEP_BYTES (UINT64_C(1) << 20)
#define COMPRESSION_LEVEL 1

void spool_pool_clear(struct spool_pool *pool)
{
	ZSTD_freeDCtx(pool->inflater);
	free(pool->packed);
}

void spool_init(struct spool *spool, struct spool_pool *pool, size_t batch_size)
{
	*spool = (struct spool){ .pool = pool, .batch_size = batch_size, .fd = -1 };
}

void spool_clear(struct spool *spool)
{
	close_fd(&spool->fd);
	ZSTD_freeCCtx(spool->deflater);
	free(spool->packed);
}

static uint64_t used_bytes(const struct spool_pool *pool)
{
	return __atomic_load_n(&pool->used_bytes, __ATOMIC_RELAXED);
}

static int open_file(struct spool *spool)
{
	autoclose int fd = -1;
	struct statvfs space;
	uint64_t free_bytes;
	int err = scratch_open(&fd);

	if (err)
		return err;
	if (fstatvfs(fd, &space))
		return fail(errno, "cannot find the free space for a temporary file: %m");
	spool->deflater = spool->deflater ?: ZSTD_createCCtx();
	spool->packed = spool->packed ?: malloc(ZSTD_compressBound(spool->batch_size));
	if (!spool->deflater || !spool->packed)
		return fail_nomem();
	free_bytes = (uint64_t)space.f_bavail * space.f_frsize + used_bytes(spool->pool);
	spool->limit_bytes = MIN(LIMIT_BYTES, MIN(free_bytes, spool->pool->memory_bytes) / 2);
	if (spool->limit_bytes > FREE_STEP_BYTES)
		spool->limit_bytes = spool->limit_bytes / FREE_STEP_BYTES * FREE_STEP_BYTES;
	spool->fd = take_fd(&fd);
	return 0;
}

int spool_put(struct spool *spool, const void *pages, size_t size, size_t *packed_size)
{
	int err = spool->fd < 0 ? open_file(spool) : 0;

	if (err)
		return err;
	if (used_bytes(spool->pool) >= spool->limit_bytes)
		return fail(
			ENOSPC,
			"the temporary files for records that wait are at their limit of %s; trace less, or set TMPDIR to a folder with more room",
			format_size(spool->limit_bytes >> 10 << 10).text);
	*packed_size = ZSTD_compressCCtx(spool->deflater, spool->packed,
					 ZSTD_compressBound(spool->batch_size), pages, size,
					 COMPRESSION_LEVEL);
	if (ZSTD_isError(*packed_size))
		return fail_nomem();
	/* An earlier write may have failed half way. */
	lseek(spool->fd, spool->put_offset, SEEK_SET);
	err = scratch_append(spool->fd, spool->packed, *packed_size);
	if (err)
		return err;
	spool->put_offset += *packed_size;
	__atomic_add_fetch(&spool->pool->used_bytes, *packed_size, __ATOMIC_RELAXED);
	return 0;
}

/* Where the file system can't make holes, the bytes stay counted, so the limit still holds. */
static void free_taken(struct spool *spool, size_t taken_size)
{
	uint64_t size = (spool->take_offset - spool->freed_offset) & ~(FREE_STEP_BYTES - 1);

	if (size && !spool->keeps_space)
		spool->keeps_space =
			fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				  spool->freed_offset, size) != 0;
	spool->freed_offset += size;
	if (!spool->keeps_space)
		__atomic_sub_fetch(&spool->pool->used_bytes, taken_size, __ATOMIC_RELAXED);
}

int spool_take(struct spool *spool, size_t packed_size, void *pages)
{
	struct spool_pool *pool = spool->pool;

	pool->inflater = pool->inflater ?: ZSTD_createDCtx();
	pool->packed = pool->packed ?: malloc(ZSTD_compressBound(spool->batch_size));
	if (!pool->inflater || !pool->packed)
		return fail_nomem();
	if (pread(spool->fd, pool->packed, packed_size, spool->take_offset) !=
		    (ssize_t)packed_size ||
	    ZSTD_isError(ZSTD_decompressDCtx(pool->inflater, pages, spool->batch_size, pool->packed,
					     packed_size)))
		return fail(EIO, "cannot read records back from a temporary file; set TMPDIR");
	spool->take_offset += packed_size;
	free_taken(spool, packed_size);
	return 0;
}
