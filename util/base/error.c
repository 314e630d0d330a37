#include "util/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[2048];
static _Thread_local char excerpt[512];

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
	/* Without an errnum, this is the same error with more context. */
	if (errnum)
		*excerpt = '\0';
}

void error_add_excerpt(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(excerpt, sizeof(excerpt), fmt, args);
	va_end(args);
}

const char *error_excerpt(void)
{
	return excerpt;
}

const char *error_message(void)
{
	return message;
}

int error_cause_length(const char *text)
{
	return strcspn(text, ";");
}
