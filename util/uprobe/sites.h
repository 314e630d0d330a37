/* Where to put uprobes so that every call of a function is seen to begin once, and to end. */
#pragma once

#include "util/probe/probe.h"
#include "util/uprobe/image.h"

#define USER_SITES_MAX 512 /* for one function */

/* One of the symbols that make up a function: a copy, a clone, a version or a cold part. */
struct user_piece {
	struct image *image;
	const struct symbol *symbol;
};

typedef VEC(struct user_piece) piece_list;

/*
 * Sets the probe's path and sites, from pieces that are not all cold. Tail calls are followed into
 * the images. Fails with -ENOTSUP, and a message that is just the reason, if the function cannot be
 * timed safely.
 */
int user_sites_plan(const image_list *images, const piece_list *pieces, struct probe *probe);
