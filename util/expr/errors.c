#include "util/expr/errors.h"

#include <errno.h>
#include <string.h>

#include "util/base/macros.h"

/* What the C library has no name for, or knows under another. */
static const struct {
	const char *name;
	int number;
} others[] = {
	{ "EWOULDBLOCK", EWOULDBLOCK },
	{ "ENOTSUP", ENOTSUP },
	{ "ERESTARTSYS", 512 },
	{ "ERESTARTNOINTR", 513 },
	{ "ERESTARTNOHAND", 514 },
	{ "ENOIOCTLCMD", 515 },
	{ "ERESTART_RESTARTBLOCK", 516 },
	{ "EPROBE_DEFER", 517 },
	{ "EOPENSTALE", 518 },
	{ "ENOPARAM", 519 },
	{ "EBADHANDLE", 521 },
	{ "ENOTSYNC", 522 },
	{ "EBADCOOKIE", 523 },
	{ "ENOTSUPP", 524 },
	{ "ETOOSMALL", 525 },
	{ "ESERVERFAULT", 526 },
	{ "EBADTYPE", 527 },
	{ "EJUKEBOX", 528 },
	{ "EIOCBQUEUED", 529 },
	{ "ERECALLCONFLICT", 530 },
	{ "ENOGRACE", 531 },
};

const char *error_number_name(int number)
{
	const char *name = strerrorname_np(number);

	for (size_t i = 0; !name && i < ARRAY_SIZE(others); i++) {
		if (others[i].number == number)
			name = others[i].name;
	}
	return name;
}

int error_number_find(const char *name)
{
	for (int number = 1; number <= EHWPOISON; number++) {
		if (strcmp(strerrorname_np(number) ?: "", name) == 0)
			return number;
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (strcmp(others[i].name, name) == 0)
			return others[i].number;
	}
	return 0;
}
