/* Stands in for debuginfod's client under "make static". It exists only as a shared library. */
#include "util/symbols/debuginfod.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define ABSENT \
	"a static ptool has no debuginfod client; copy the debug files to /usr/lib/debug, or use ptool's package"

bool debuginfod_is_built(void)
{
	return false;
}

int debuginfod_check(void)
{
	return fail(ENOTSUP, ABSENT);
}

char *debuginfod_fetch(enum served_file kind, const struct build_id *id, const char *name)
{
	static atomic_flag noted = ATOMIC_FLAG_INIT;
	const char *servers = getenv("DEBUGINFOD_URLS") ?: "";

	if (id->size && servers[strspn(servers, " ")] && !atomic_flag_test_and_set(&noted))
		log_note("DEBUGINFOD_URLS is not used: " ABSENT);
	return NULL;
}
