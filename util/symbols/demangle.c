/* C++ and Rust names as people write them. */
#include "util/symbols/symtab.h"

#include <libiberty/demangle.h>
#include <string.h>

#include "util/base/scope.h"
#include "util/base/text.h"

char *demangle(const char *name, bool parameters)
{
	const char *suffix = strchrnul(name, '@');
	autofree char *mangled = NULL;
	autofree char *plain = NULL;

	if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R"))
		return NULL;
	mangled = strndup(name, suffix - name);
	if (mangled)
		plain = cplus_demangle(mangled,
				       parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS);
	return plain ? text_format("%s%s", plain, suffix) : NULL;
}
