/* Files for unit tests to read: ones that the build made, and ones that a test makes in memory. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"

struct fixture {
	char path[PATH_MAX];
};

static inline struct fixture built_fixture(const char *name)
{
	struct fixture fixture;

	snprintf(fixture.path, sizeof(fixture.path), "%s/tests/%s",
		 getenv("PTOOL_BUILD") ?: "build", name);
	return fixture;
}

/* It lasts until the program ends. */
static inline struct fixture text_fixture(const char *text)
{
	int fd = memfd_create("fixture", MFD_CLOEXEC);
	struct fixture fixture;

	assert_true(dprintf(fd, "%s", text) >= 0);
	snprintf(fixture.path, sizeof(fixture.path), "/proc/self/fd/%d", fd);
	return fixture;
}
