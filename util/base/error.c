#include "util/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[2048];

void error_record(int errnum, const char *fmt, ...)
{
	/* The arguments may point into the previous message. */
	char next[sizeof(message)];
	va_list args;

	va_start(args, fmt);
	errno = errnum;
	vsnprintf(next, sizeof(next), fmt, args);
	va_end(args);
	memcpy(message, next, strlen(next) + 1);
}

const char *error_message(void)
{
	return message;
}
