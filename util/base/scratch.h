/* Nameless temporary files in $TMPDIR, for what is too large to keep in memory. */
#pragma once

#include <stddef.h>

int scratch_open(int *fd);
int scratch_append(int fd, const void *data, size_t size);
