/*
 * Under "make static", the linker sends each call of dlopen here. libdw would load libdebuginfod,
 * and libtraceevent its plugins, but a static program can load only what was built for its own
 * glibc.
 */
#include <stddef.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

void *refuse_dlopen(const char *path, int flags) __asm__("__wrap_dlopen");

void *refuse_dlopen(const char *path, int flags)
{
	return NULL;
}
