/* Symbols as people write them. */
#include "util/symbols/symtab.h"

#include <libiberty/demangle.h>
#include <string.h>

#include "util/base/scope.h"
#include "util/base/text.h"

#define GLIBC_ALIAS_PREFIX "__GI_"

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

char *frame_name(const char *symbol)
{
	autofree char *bare = NULL;
	char *readable;
	size_t length;

	if (text_starts_with(symbol, GLIBC_ALIAS_PREFIX))
		symbol += strlen(GLIBC_ALIAS_PREFIX);
	length = text_ends_with(symbol, "@plt") ? strlen(symbol) : strcspn(symbol, "@");
	bare = strndup(symbol, length);
	if (!bare)
		return NULL;
	readable = demangle(bare, false);
	if (readable)
		return readable;
	return take_ptr(bare);
}
