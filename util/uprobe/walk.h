/* Follows the code of a function, through its tail calls, to the instructions that return. */
#pragma once

#include "util/base/map.h"
#include "util/probe/probe.h"
#include "util/uprobe/image.h"

struct code_location {
	struct image *image;
	uint64_t address;
};

typedef VEC(struct code_location) location_list;

static inline void location_list_clear(location_list *list)
{
	vec_free(list);
}

/* A call from one entry's code to an entry of a higher rank continues the same call. */
enum entry_rank {
	ENTRY_WRAPPER, /* an old version, or a destructor that also frees */
	ENTRY_BODY,
	ENTRY_SPLIT, /* NAME.part.N */
};

struct walk_entry {
	struct code_location start;
	uint64_t probed; /* the instruction that takes its uprobe */
	enum entry_rank rank;
	bool loses_arguments; /* by the time of that uprobe */
};

struct walk_site {
	struct code_location location;
	enum user_site_role role;
};

struct walk_region {
	struct image *image;
	struct extent extent;
};

/* Set images and is_go, and zero the rest. */
struct walk {
	const image_list *images;
	bool is_go;
	VEC(struct walk_entry) entries;
	VEC(struct walk_site) sites;
	bool loses_track; /* some path goes on to code that cannot be known from the files */
	bool loops_to_entry;

	location_list pending;
	VEC(struct walk_region) regions; /* to search for code that no jump names */
	struct map seen; /* the size of each instruction */
	struct map searched;
};

void walk_clear(struct walk *walk);

/* The entry that starts there; or NULL. */
const struct walk_entry *walk_entry_at(const struct walk *walk, const struct image *image,
				       uint64_t address);

/* These fail with -ENOTSUP and the reason if the code cannot be probed. */
int walk_add_site(struct walk *walk, struct code_location location, enum user_site_role role);

/* Asks for all of the function or part at that place to be walked, jumped to or not. */
int walk_add_region(struct walk *walk, struct code_location location);

/* Walks the code from every entry, and adds the sites that it finds. */
int walk_run(struct walk *walk);

/* Appends the functions among which an IFUNC's resolver chooses: none, if they cannot be known. */
int walk_ifunc_choices(struct code_location resolver, location_list *choices);

/* Which instruction takes the uprobe for a function's entry (entries.c). */

/*
 * Before the walk: the first one that can take a uprobe. Fails with -ENOTSUP if the frame has
 * changed by then.
 */
int entry_find_probeable(struct walk_entry *entry);

/*
 * After the walk: moves the uprobe on to an instruction where it costs less, if every call comes
 * there at once, with its arguments, and nothing else does.
 */
int entry_make_cheaper(const struct walk *walk, struct walk_entry *entry);
