/* Scope guards: what a guarded variable holds is released when it goes out of scope. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* For a struct on the stack: scoped(result_clear) struct result result = {}; */
#define scoped(release) __attribute__((cleanup(release)))

/* For a pointer: DEFINE_GUARD(engine_destroy, struct engine *), then guarded(engine_destroy). */
#define DEFINE_GUARD(destroy, type)                 \
	static inline void destroy##_guard(type *p) \
	{                                           \
		if (*p)                             \
			destroy(*p);                \
	}
#define guarded(destroy) scoped(destroy##_guard)

/* Moves a pointer or a descriptor out of its guard. */
#define take_ptr(p)                       \
	({                                \
		__auto_type taken_ = (p); \
		(p) = NULL;               \
		taken_;                   \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Closes *fd if it is open, and marks it closed. */
static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(take_fd(fd));
}

static inline void free_guard(void *p)
{
	free(*(void **)p);
}

DEFINE_GUARD(fclose, FILE *)
DEFINE_GUARD(closedir, DIR *)

#define autofree scoped(free_guard)
#define autoclose scoped(close_fd)
#define autofclose guarded(fclose)
#define autoclosedir guarded(closedir)
