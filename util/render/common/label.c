/* What a series is called where people read it. */
#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"

static void write_group(FILE *out, const struct group *group)
{
	const char *separator = " [";

	group_for_each(term, group) {
		struct number_text digits;

		fprintf(out, "%s%s %s", separator, term->value.name,
			value_text(&term->value, &digits));
		if (group_key_is_task_id(term->key) && group->task_name && *group->task_name)
			fprintf(out, " %s", group->task_name);
		separator = ", ";
	}
	if (group->count)
		fputc(']', out);
}

char *label_series(const struct series *series)
{
	autofree char *label = NULL;
	size_t size;
	FILE *out = open_memstream(&label, &size);

	if (!out) {
		fail_nomem();
		return NULL;
	}
	fputs(series->name, out);
	if (series->program_id)
		fprintf(out, " [id %u]", series->program_id);
	else if (series->module)
		fprintf(out, " [%s]", series->module);
	write_group(out, &series->group);
	if (fclose(out) || !label) {
		fail_nomem();
		return NULL;
	}
	return text_make_printable(take_ptr(label));
}
