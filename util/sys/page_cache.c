#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "util/base/scope.h"
#include "util/sys/sys.h"

/* The bits of an entry of /proc/PID/pagemap that number a frame. They are 0 without privilege. */
#define FRAME_MASK ((UINT64_C(1) << 55) - 1)

static void *map_first_page(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	return mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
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

	if (page != MAP_FAILED)
		munmap(page, 1);
	if (other_page != MAP_FAILED)
		munmap(other_page, 1);
	return shared;
}
