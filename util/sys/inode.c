#include <fcntl.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "util/base/scope.h"
#include "util/sys/sys.h"

/* The bits of an entry of /proc/PID/pagemap that number a frame. They are 0 without privilege. */
#define FRAME_MASK ((UINT64_C(1) << 55) - 1)

/* A page of controls, and room for the record of a mapping with the longest path. */
#define RING_PAGES 3

/* The start of a PERF_RECORD_MMAP2. */
struct mapping_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode;
};

static void *map_first_page(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	return mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
}

static void unmap_page(void *page)
{
	if (page != MAP_FAILED)
		munmap(page, 1);
}

/* Maps the file, to see how the kernel reports that. The record is zeros if it does not. */
static struct mapping_record record_of_mapping(const char *path)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.mmap2 = 1,
		.mmap_data = 1,
	};
	autoclose int event = sys_perf_event_open(&attr, 0, -1, -1);
	size_t page_size = getpagesize(), size = RING_PAGES * page_size;
	char *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	struct mapping_record record = {};

	if (ring == MAP_FAILED)
		return record;
	ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	unmap_page(map_first_page(path));
	record = *(const struct mapping_record *)(ring + page_size);
	munmap(ring, size);
	return record;
}

/*
 * A change to a file of a container's image, even a chmod, copies it to the overlay's upper layer.
 * stat then still gives the old inode's number, while a kernel such as 6.12 reports the copy's.
 */
static bool is_copied_up_to(const char *path, dev_t device, uint32_t inode)
{
	struct mapping_record record = record_of_mapping(path);

	return record.header.type == PERF_RECORD_MMAP2 && (uint32_t)record.inode == inode &&
	       makedev(record.major, record.minor) == device;
}

/*
 * On overlayfs and btrfs, stat gives another device than a mapping does. An overlay may also use
 * the inode number's high bits, so those are not compared.
 */
bool path_is_inode(const char *path, dev_t device, uint64_t inode)
{
	struct statfs system;
	struct stat status;
	bool same_number;

	if (stat(path, &status))
		return false;
	same_number = (uint32_t)status.st_ino == (uint32_t)inode;
	if (same_number && status.st_dev == device)
		return true;
	if (statfs(path, &system))
		return false;
	if ((uint32_t)system.f_type == OVERLAYFS_SUPER_MAGIC)
		return same_number ||
		       (S_ISREG(status.st_mode) && is_copied_up_to(path, device, inode));
	return same_number && (uint32_t)system.f_type == BTRFS_SUPER_MAGIC;
}

/* The frame of memory that holds a mapped page; or 0. */
static uint64_t frame_of(const void *page)
{
	autoclose int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t entry;
	off_t offset = (uintptr_t)page / getpagesize() * sizeof(entry);

	if (page == MAP_FAILED || pread(pagemap, &entry, sizeof(entry), offset) != sizeof(entry))
		return 0;
	return entry & FRAME_MASK;
}

bool files_share_pages(const char *path, const char *other_path)
{
	void *page = map_first_page(path), *other_page = map_first_page(other_path);
	uint64_t frame = frame_of(page);
	bool shared = frame && frame == frame_of(other_page);

	unmap_page(page);
	unmap_page(other_page);
	return shared;
}
