#include "util/render/label.h"

#include <inttypes.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/stats/figure.h"

static char *label_name(const struct series *series)
{
	if (series->program_id)
		return text_format("%s [id %u]", series->name, series->program_id);
	if (series->module)
		return text_format("%s [%s]", series->name, series->module);
	return text_format("%s", series->name);
}

static char *label_group(const char *name, const struct group *group)
{
	const char *key = group_key_name(group->key), *text = group->text ?: "";

	if (group->overflow || group_is_named(group))
		return text_format("%s [%s %s]", name, key,
				   group->overflow ? LABEL_OVERFLOW : text);
	return text_format("%s [%s %" PRIu64 "%s%s]", name, key, group->id, *text ? " " : "", text);
}

char *label_series(const struct series *series)
{
	autofree char *name = label_name(series);
	char *label =
		name && series->group.key ? label_group(name, &series->group) : take_ptr(name);

	if (!label) {
		fail_nomem();
		return NULL;
	}
	return text_make_printable(label);
}
