#include "util/symbols/build_cache.h"

#include <stdlib.h>

#include "util/base/text.h"

char *build_cache_path(const struct build_id *id, const char *part)
{
	struct build_id_text hex = build_id_format(id);
	const char *home = getenv("HOME");

	if (!id->size || !home)
		return NULL;
	return text_format("%s/.debug/.build-id/%.2s/%s/%s", home, hex.text, hex.text + 2, part);
}
