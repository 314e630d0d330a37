#include "util/render/folded.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

static int write_stack(void *out, const struct call_path *path)
{
	if (!path->self)
		return 0;
	for (size_t i = 0; i < path->depth; i++) {
		autofree char *name = strdup(path->names[i]);

		if (!name)
			return fail_nomem();
		for (char *separator = name; (separator = strchr(separator, ';'));)
			*separator = ':';
		fputs(text_make_printable(name), out);
		fputc(i + 1 < path->depth ? ';' : ' ', out);
	}
	fprintf(out, "%" PRIu64 "\n", path->self);
	return 0;
}

int folded_write(FILE *out, const struct calltree *tree)
{
	return calltree_walk(tree, write_stack, out);
}
