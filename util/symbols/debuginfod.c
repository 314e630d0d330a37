#include "util/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/interrupt.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/base/scope.h"

#define FUNCTIONS(X)                 \
	X(debuginfod_begin)          \
	X(debuginfod_set_progressfn) \
	X(debuginfod_find_debuginfo) \
	X(debuginfod_find_executable)

/* The library brings curl and TLS, which would slow every start. So it is loaded on first use. */
static struct {
#define DECLARE(name) __typeof__(name) *(name);
	FUNCTIONS(DECLARE)
#undef DECLARE
	debuginfod_client *client;
	const char *name; /* of the file that is being fetched */
	struct progress progress; /* in bytes */
	bool failure_noted;
	bool given_up;
} service;

/* A result other than 0 ends the download. */
static int note_progress(debuginfod_client *client, long done, long total)
{
	(void)client;
	service.progress.done = MAX(done, 0);
	service.progress.total = MAX(total, 0);
	service.given_up = interrupt_is_pending();
	return service.given_up;
}

static bool load_library(void)
{
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	bool whole = library != NULL;

#define FIND(name) whole = whole && (service.name = dlsym(library, #name));
	FUNCTIONS(FIND)
#undef FIND
	return whole;
}

bool debuginfod_is_built(void)
{
	return true;
}

int debuginfod_check(void)
{
	if (!load_library())
		return fail(ELIBACC, "%s; install libdebuginfod1", dlerror());
	return 0;
}

static bool start_client(void)
{
	if (!load_library()) {
		log_note("DEBUGINFOD_URLS is not used: %s; install libdebuginfod1", dlerror());
		return false;
	}
	service.client = service.debuginfod_begin();
	if (service.client)
		service.debuginfod_set_progressfn(service.client, note_progress);
	return service.client;
}

static void note_failure(int errnum)
{
	/* A server that is silent would hold up each further file for as long. */
	if (errnum == ETIME)
		service.given_up = true;
	if (errnum == ENOENT || service.failure_noted)
		return;
	service.failure_noted = true;
	log_note("cannot get symbols of %s from debuginfod: %s; check DEBUGINFOD_URLS, or unset it",
		 service.name, strerror(errnum));
}

static char *fetch(enum served_file kind, const struct build_id *id, const char *name)
{
	PROGRESS_STEP(&service.progress, "downloading symbols of %s", basename(name));
	autoclose int fd = -1;
	char *path = NULL;

	if (!service.client && !service.given_up)
		service.given_up = !start_client();
	if (service.given_up)
		return NULL;
	service.name = basename(name);
	if (kind == SERVED_BINARY)
		fd = service.debuginfod_find_executable(service.client, id->bytes, id->size, &path);
	else
		fd = service.debuginfod_find_debuginfo(service.client, id->bytes, id->size, &path);
	service.progress.total = 0;
	if (fd >= 0)
		return path;
	note_failure(-fd);
	return NULL;
}

char *debuginfod_fetch(enum served_file kind, const struct build_id *id, const char *name)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
	char *path;

	if (!id->size || !servers || !servers[strspn(servers, " ")])
		return NULL;
	pthread_mutex_lock(&lock);
	path = fetch(kind, id, name);
	pthread_mutex_unlock(&lock);
	return path;
}
