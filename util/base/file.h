/* Whole small files, as in /proc, sysfs and tracefs, and temporary ones. Errors name the path. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads to the end into a malloc'ed, NUL-terminated buffer. size may be NULL. */
int file_read(const char *path, char **data, size_t *size);

/*
 * The same for a file that another user chose. A FIFO or a device is refused, and no more is read
 * than the stated size, which is 0 for a file of /proc that would never end.
 */
int file_read_regular(const char *path, unsigned int max_mb, char **data, size_t *size);

/* A file that holds one decimal integer. */
int file_read_number(const char *path, int64_t *value);

/* Writes all of data, through short writes. Returns a negative errno, and records no message. */
int file_write_all(int fd, const void *data, size_t size);

/* A nameless file in $TMPDIR, for what is too large to keep in memory. */
int scratch_open(int *fd);
int scratch_append(int fd, const void *data, size_t size);

/* Raises the soft limit on open files to the hard one. False if that changed nothing. */
bool descriptors_raise_limit(void);
