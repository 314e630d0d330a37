/* A stream whose contents a test can read. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

struct capture {
	FILE *stream;
	char *text;
	size_t size;
};

static inline FILE *capture_open(struct capture *capture)
{
	capture->stream = open_memstream(&capture->text, &capture->size);
	return capture->stream;
}

static inline const char *capture_text(struct capture *capture)
{
	fflush(capture->stream);
	return capture->text;
}

static inline void capture_clear(struct capture *capture)
{
	if (capture->stream)
		fclose(capture->stream);
	free(capture->text);
}
