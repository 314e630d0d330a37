/* Folded stacks, as flame graph tools read them: "outer;inner WEIGHT", sorted, one per line. */
#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/perf/report/report.h"
#include "util/render/common/places.h"
#include "util/render/common/writers.h"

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

int latency_folded_write(FILE *out, const struct document *document)
{
	scoped(calltree_clear) struct calltree tree = {};

	if (tail_stacks(document->result, &tree))
		return -ENOMEM;
	return folded_write(out, &tree);
}

int profile_folded_write(FILE *out, const struct document *document)
{
	return folded_write(out, &document->result->stacks);
}

int report_folded_write(FILE *out, const struct document *document)
{
	const struct report_event *event = document->report->main;

	if (!event)
		return 0;
	return folded_write(out, &event->stacks);
}
