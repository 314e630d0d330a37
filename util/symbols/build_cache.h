/* perf's build-id cache, ~/.debug, which keeps copies of the binaries that recordings name. */
#pragma once

#include "util/symbols/build_id.h"

/* How much the cache may still grow. Zeroed is not yet measured. */
struct build_cache_room {
	bool measured;
	uint64_t bytes;
	size_t refused; /* parts that did not fit */
};

/*
 * The malloc'ed path that a part of a build has in the cache, if it is there: "elf", "debug",
 * "vdso" or "kallsyms". NULL without a build id or a home.
 */
char *build_cache_path(const struct build_id *id, const char *part);

/* Whether that part could be added: it is not there, and the home is this user's own. */
bool build_cache_lacks(const struct build_id *id, const char *part);

/*
 * Adds a part of the build that had the absolute path origin, or counts it as refused. Only this
 * user may read it.
 */
int build_cache_add(struct build_cache_room *room, const struct build_id *id, const char *origin,
		    const char *part, const void *contents, size_t size);
