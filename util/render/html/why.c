/* The data from which the latency page shows causes and places. */
#include "util/base/error.h"
#include "util/render/common/places.h"
#include "util/render/html/page.h"

/* Of a band. More would be too narrow to see in a flame graph. */
#define PAGE_PLACES_MAX 4096
#define PAGE_LINES_MAX 100
#define PAGE_CULPRITS_MAX 10

json_t *why_page_causes(void)
{
	json_t *list = json_array();

	for (enum cause cause = 0; cause < CAUSES; cause++)
		json_push(&list, json_pack("[ss]", cause_key(cause), cause_words(cause)));
	return list;
}

static json_t *make_line(const struct place_line *line)
{
	json_t *culprits = json_array();

	for (size_t i = 0; i < line->culprits.count && i < PAGE_CULPRITS_MAX; i++)
		json_push(&culprits, json_pack("[oo]", json_text(line->culprits.items[i].text),
					       json_count(line->culprits.items[i].ns)));
	return json_pack("{so so so}", "text", json_text(line->text), "ns", json_count(line->ns),
			 "culprits", culprits);
}

static json_t *make_lines(const struct band *band)
{
	scoped(place_lines_clear) place_line_list lines = {};
	json_t *list;

	if (place_lines_of(band, &lines))
		return NULL;
	list = json_array();
	for (size_t i = 0; i < lines.count && i < PAGE_LINES_MAX; i++)
		json_push(&list, make_line(&lines.items[i]));
	return list;
}

static int add_band(json_t *object, const struct result *result, const struct series *series,
		    enum band_kind kind)
{
	scoped(band_clear) struct band band = band_sums(series, kind, result->slower_ns);
	scoped(calltree_clear) struct calltree tree = {};

	if (band_add_places(&band, series, PAGE_PLACES_MAX) ||
	    band_stacks(&band, &tree, CALLTREE_ROOT))
		return -ENOMEM;
	if (json_object_set_new(object, "stacks", flame_stacks(&tree, FLAME_NS)) ||
	    json_object_set_new(object, "lines", make_lines(&band)))
		return fail_nomem();
	return 0;
}

static int add_slow_call(json_t *object, const struct slow_call *call)
{
	scoped(band_clear) struct band band = {};

	if (band_of_call(&band, &call->why))
		return -ENOMEM;
	json_object_del(object, "places");
	return json_object_set_new(object, "lines", make_lines(&band)) ? fail_nomem() : 0;
}

/* Stacks and lines take the place of the lists of places, which the page does not read. */
int why_page_add(json_t *object, const struct result *result, const struct series *series)
{
	json_t *calls = json_object_get(object, "slowest");

	for (enum band_kind kind = 0; kind < BAND_KINDS; kind++) {
		json_t *band = json_object_get(json_object_get(object, "why"), band_key(kind));

		json_object_del(band, "places");
		if (kind != BAND_ALL && add_band(band, result, series, kind))
			return -ENOMEM;
	}
	for (size_t i = 0; i < json_array_size(calls); i++) {
		if (add_slow_call(json_array_get(calls, i), &series->slowest.items[i]))
			return -ENOMEM;
	}
	return 0;
}
