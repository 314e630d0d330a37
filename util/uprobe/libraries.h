/* Finds libraries where the dynamic loader would, by reading its cache and the files' tags. */
#pragma once

#include "util/uprobe/image.h"

/* Whether "libc", "c", "libc.so" or the like is a name for the file at path. */
bool library_is_named(const char *path, const char *name);

/*
 * In all of these, root is that of another process or NULL. Without one, LD_LIBRARY_PATH and
 * LD_PRELOAD count too, since the command inherits them.
 */

/* As images_open, for an absolute path whose symbolic links must stay under root. */
int libraries_open(image_list *images, const char *root, const char *path, struct image **image);

/* Appends all that the images from index first on need, and what that needs. */
int libraries_add_needed(image_list *images, size_t first, const char *root);

/* Appends the installed libraries of that name to images, and to named. */
int libraries_add_named(image_list *images, const char *root, const char *name, image_list *named);
