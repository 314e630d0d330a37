#include "util/symbols/frame_name.h"

#include <string.h>

#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/symbols/symtab.h"

#define GLIBC_ALIAS_PREFIX "__GI_"

char *frame_name(const char *symbol)
{
	autofree char *bare = NULL;
	size_t length;

	if (text_starts_with(symbol, GLIBC_ALIAS_PREFIX))
		symbol += strlen(GLIBC_ALIAS_PREFIX);
	length = text_ends_with(symbol, "@plt") ? strlen(symbol) : strcspn(symbol, "@");
	bare = strndup(symbol, length);
	if (!bare)
		return NULL;
	return demangle(bare, false) ?: take_ptr(bare);
}
