/*
 * What -o names. Stdout, a pipe or a device is written directly. A regular file is drafted in a
 * nameless one beside it, which not even SIGKILL can leave behind, and then renamed into place.
 *
 * The functions return a negative errno and record no message; destination_fail() words it.
 */
#pragma once

#include <stdbool.h>

struct destination {
	const char *label; /* for messages */
	int fd; /* -1 for a regular file that has no draft */
	bool is_stdout; /* fd is a copy of stdout */
	char *path; /* of the regular file, through any links; NULL when writing directly */
	char *draft_path; /* the name that the draft has, or will have just before the rename */
	bool draft_named;
};

enum destination_access {
	DESTINATION_USUAL, /* the mode of the file that is replaced, or else the umask's */
	DESTINATION_PRIVATE, /* for the owner alone */
};

/*
 * Opens what is written directly; of a regular file it only settles the path. NULL and "-" mean
 * stdout. path must outlive the destination, which needs destination_close() after a failure too.
 */
int destination_open(struct destination *destination, const char *path);

/* Opens a new draft of the regular file as fd. */
int destination_draft(struct destination *destination, enum destination_access access);

/* Gives the draft the file's name. fd stays open. */
int destination_publish(struct destination *destination);

/* Records that writing failed with the negative errno err, and returns it. */
int destination_fail(const struct destination *destination, int err);

/* Removes a draft that was not published. */
void destination_close(struct destination *destination);
