/* Nameless temporary files. */
#include "util/base/file.h"

#include <fcntl.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

static const char *folder(void)
{
	const char *path = getenv("TMPDIR");

	return path && *path ? path : "/tmp";
}

static int refuse(int errnum)
{
	return fail(errnum, "cannot write a temporary file in %s: %m; set TMPDIR", folder());
}

int scratch_open(int *fd)
{
	autofree char *path = text_format("%s/ptool-XXXXXX", folder());

	if (!path)
		return fail_nomem();
	*fd = mkostemp(path, O_CLOEXEC);
	return *fd < 0 || unlink(path) ? refuse(errno) : 0;
}

int scratch_append(int fd, const void *data, size_t size)
{
	int err = file_write_all(fd, data, size);

	return err ? refuse(-err) : 0;
}
