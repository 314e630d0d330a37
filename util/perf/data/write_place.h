/* Where a perf.data goes: a private file that takes the place of the last one, or a stream. */
#pragma once

#include <stdbool.h>

struct place {
	const char *label; /* for messages */
	int fd;
	char *path; /* of the regular file, through any links; NULL for a stream */
	char *draft; /* the file's name until it is published */
};

#define PLACE_NONE ((struct place){ .fd = -1 })

/* Opens a stream, or only checks the name of a file. */
int place_choose(struct place *place, const char *path);

/* Creates the file under a name of its own, with mode 0600. */
int place_draft(struct place *place);

/* Gives the file its name, and keeps an earlier one as NAME.old. */
int place_publish(struct place *place);

/* Records that writing failed with the negative errno err, and returns it. */
int place_fail(const struct place *place, int err);

/* Removes a file that was not published. */
void place_clear(struct place *place);
