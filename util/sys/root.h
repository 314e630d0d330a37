/* Files as another process sees them. A root is a path such as /proc/PID/root. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/base/vec.h"

typedef VEC(char *) root_list;

/* Appends each process's root, once; but not ptool's own, or one that is closed to it. */
void roots_list_others(root_list *roots);
void roots_clear(root_list *roots);

/* Whether both lead to one folder of one mount, and so to the same files. */
bool root_equal(const char *a, const char *b);

/*
 * A malloc'ed path by which ptool reaches the file that has this absolute path under root. Symbolic
 * links stay under root, where they would otherwise lead out to ptool's own files.
 */
int root_resolve(const char *root, const char *path, char **resolved);

/*
 * Where the kernel says that an open file is, malloc'ed; or NULL. In another mount namespace it is
 * a path of that namespace, and for a deleted file it is where that was.
 */
char *root_locate(int fd);

/* The end of such a location that is its path under root; all of it if it lies elsewhere. */
const char *root_path_within(const char *root, const char *location);

/* Cuts off the " (deleted)" that the kernel adds to a path, in place. Returns path. */
char *path_cut_deleted(char *path);
