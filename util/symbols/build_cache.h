/* perf's build-id cache, ~/.debug, which keeps copies of the binaries that recordings name. */
#pragma once

#include "util/symbols/build_id.h"

/*
 * The malloc'ed path that a part of a build has in the cache, if it is there: "elf", "debug" or
 * "vdso". NULL without a build id or a home.
 */
char *build_cache_path(const struct build_id *id, const char *part);
