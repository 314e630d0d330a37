/* Whole small files, as /proc, sysfs and tracefs have them. Errors name the path. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Reads to the end into a malloc'ed, NUL-terminated buffer. size may be NULL. */
int file_read(const char *path, char **data, size_t *size);

/* A file that holds one decimal integer. */
int file_read_number(const char *path, int64_t *value);

/* Writes all of data, through short writes. Returns a negative errno, and records no message. */
int file_write_all(int fd, const void *data, size_t size);
