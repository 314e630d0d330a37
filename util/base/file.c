#include "util/base/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

int file_read(const char *path, char **data, size_t *size)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	autofree char *buffer = NULL;
	size_t used = 0, capacity = 0;
	ssize_t got;

	if (fd < 0)
		return fail(errno, "cannot open %s: %m", path);
	do {
		if (capacity - used < 2) {
			char *larger = realloc(buffer, capacity = capacity * 2 + 4096);

			if (!larger)
				return fail_nomem();
			buffer = larger;
		}
		got = TEMP_FAILURE_RETRY(read(fd, buffer + used, capacity - used - 1));
		if (got < 0)
			return fail(errno, "cannot read %s: %m", path);
		used += got;
	} while (got);
	buffer[used] = '\0';
	*data = take_ptr(buffer);
	if (size)
		*size = used;
	return 0;
}

int file_read_regular(const char *path, unsigned int max_mb, char **data, size_t *size)
{
	autofree char *buffer = NULL;
	autoclose int fd = -1;
	struct stat status;
	ssize_t got;

	if (stat(path, &status))
		return fail(errno, "cannot open %s: %m", path);
	if (!S_ISREG(status.st_mode))
		return fail(EINVAL, "%s is not a regular file", path);
	if (status.st_size > (off_t)max_mb << 20)
		return fail(EFBIG, "%s is larger than %u MB", path, max_mb);
	buffer = malloc(status.st_size + 1);
	if (!buffer)
		return fail_nomem();
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	got = fd < 0 ? -1 : read(fd, buffer, status.st_size);
	if (got < 0)
		return fail(errno, "cannot read %s: %m", path);
	buffer[got] = '\0';
	*data = take_ptr(buffer);
	if (size)
		*size = got;
	return 0;
}

int file_read_number(const char *path, int64_t *value)
{
	autofree char *text = NULL;
	int err = file_read(path, &text, NULL);
	char *end;

	if (err)
		return err;
	errno = 0;
	*value = strtoll(text, &end, 10);
	if (errno || end == text || *text_trim(end))
		return fail(EINVAL, "cannot read %s: it does not hold a number", path);
	return 0;
}

int file_write_all(int fd, const void *data, size_t size)
{
	for (const char *rest = data; size;) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, rest, size));

		if (put <= 0)
			return put ? -errno : -EIO;
		rest += put;
		size -= put;
	}
	return 0;
}

bool descriptors_raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}
