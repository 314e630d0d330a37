/* What the targets that read a file share. */
#pragma once

#include <sys/mman.h>

#include "util/base/file.h"
#include "util/base/scope.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The descriptor of a file in memory that holds the input. */
static inline int input_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || file_write_all(fd, data, size))
		abort();
	return fd;
}
