#include "util/perf/live/file_id.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "util/base/scope.h"
#include "util/perf/data/format.h"
#include "util/perf/sampling/ring.h"
#include "util/sys/root.h"
#include "util/sys/sys.h"

/* In the kernel's own encoding of a device. */
#define MINOR_BITS 20

/* Room for the record of a mapping with the longest path. */
#define RING_BYTES (64 << 10)

uint64_t live_file_id(uint32_t major, uint32_t minor, uint64_t inode)
{
	return (uint64_t)(major << MINOR_BITS | minor) << 32 | (uint32_t)inode;
}

static dev_t device_of(uint64_t id)
{
	uint32_t device = id >> 32;

	return makedev(device >> MINOR_BITS, device & ((1 << MINOR_BITS) - 1));
}

static void keep_id(void *id, const struct perf_event_header *header)
{
	const struct record_mmap2 *record = (const void *)header;

	if (header->type == PERF_RECORD_MMAP2)
		*(uint64_t *)id = live_file_id(record->major, record->minor, record->inode);
}

/* Maps the file, to see how the kernel reports that. Returns 0 if it does not. */
static uint64_t id_when_mapped(const char *path)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.mmap2 = 1,
		.mmap_data = 1,
	};
	autoclose int file = open(path, O_RDONLY | O_CLOEXEC);
	autoclose int event = sys_perf_event_open(&attr, 0, -1, -1);
	struct ring ring = { .fd = event };
	uint64_t id = 0;
	void *page;

	if (file < 0 || event < 0 || ring_map(&ring, RING_BYTES, 0))
		return 0;
	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, file, 0);
	if (page != MAP_FAILED) {
		ring_drain(&ring, keep_id, &id);
		munmap(page, 1);
	}
	ring_unmap(&ring);
	return id;
}

static bool is_file_of_overlay(const char *path)
{
	struct statfs system;
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && statfs(path, &system) == 0 &&
	       (uint32_t)system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/*
 * A change to a file of a container's image, even a chmod, copies it to the overlay's upper layer.
 * stat then still gives the old inode's number, while a kernel such as 6.12 reports the copy's.
 */
bool path_has_file_id(const char *path, uint64_t id)
{
	if (path_is_inode(path, device_of(id), id))
		return true;
	return is_file_of_overlay(path) && id_when_mapped(path) == id;
}
