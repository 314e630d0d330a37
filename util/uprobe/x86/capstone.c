#include "util/uprobe/x86/capstone.h"

#include <dlfcn.h>

#include "util/base/error.h"

/* The version whose structs the header describes. */
#define LIBRARY_OF(major) "libcapstone.so." #major
#define LIBRARY(major) LIBRARY_OF(major)

struct capstone capstone;

int capstone_load(void)
{
	void *library = dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW);
	bool whole = library != NULL;

#define FIND(name) whole = whole && (capstone.name = dlsym(library, #name));
	CAPSTONE_FUNCTIONS(FIND)
#undef FIND
	if (!whole)
		return fail(ELIBACC, "user functions need Capstone: %s; install libcapstone%d",
			    dlerror(), CS_API_MAJOR);
	return 0;
}
