#include "util/render/html/flame.h"

#include <math.h>
#include <stdarg.h>

#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/number.h"
#include "util/model/figure.h"
#include "util/render/html/page.h"

PAGE_ASSET(flame_script, "flame.js");

static const char *const unit_names[] = {
	[FLAME_TEXT] = "text", [FLAME_NAME] = "name",	    [FLAME_COUNT] = "count",
	[FLAME_NS] = "ns",     [FLAME_PERCENT] = "percent", [FLAME_RATIO] = "ratio",
};

static void append(struct flame *flame, json_t **list, json_t *value)
{
	if (!*list)
		*list = json_array();
	flame->failed |= json_array_append_new(*list, value) != 0;
}

void flame_add_fact(struct flame *flame, const char *label, const char *fmt, ...)
{
	autofree char *text = NULL;
	va_list args;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		text = NULL;
	va_end(args);
	append(flame, &flame->facts,
	       text ? json_pack("[oo]", json_text(label), json_text(text)) : NULL);
}

/* A tree for the page: each name once, and depth, name and self weight per frame, in walk order. */
struct frames {
	json_t *names;
	json_t *numbers;
	struct map positions; /* name -> position + 1 */
};

static int add_frame(void *context, const struct call_path *path)
{
	struct frames *frames = context;
	const char *name = path->names[path->depth - 1];
	uintptr_t position = (uintptr_t)map_get(&frames->positions, (uintptr_t)name);

	if (!position) {
		json_push(&frames->names, json_text(name));
		position = json_array_size(frames->names);
		if (!position || map_put(&frames->positions, (uintptr_t)name, (void *)position))
			return -ENOMEM;
	}
	json_push(&frames->numbers, json_count(path->depth));
	json_push(&frames->numbers, json_count(position - 1));
	json_push(&frames->numbers, json_count(path->self));
	return 0;
}

void flame_add_view(struct flame *flame, const char *title, const struct calltree *tree,
		    enum flame_unit weight, const struct flame_column *columns)
{
	struct frames frames = { json_array(), json_array() };
	json_t *heads = json_array();

	flame->failed |= calltree_walk(tree, add_frame, &frames) != 0;
	map_clear(&frames.positions, NULL);
	for (; columns->title; columns++)
		json_push(&heads, json_pack("{so ss}", "title", json_text(columns->title), "unit",
					    unit_names[columns->unit]));
	append(flame, &flame->views,
	       json_pack("{so ss so so so s[]}", "title", json_text(title), "unit",
			 unit_names[weight], "names", frames.names, "frames", frames.numbers,
			 "columns", heads, "rows"));
}

static json_t *make_cell(const struct flame_cell *cell)
{
	if (cell->text)
		return json_text(cell->text);
	return isfinite(cell->number) ? json_real(cell->number) : json_null();
}

void flame_add_row(struct flame *flame, const struct flame_cell *cells)
{
	json_t *view = json_array_get(flame->views, json_array_size(flame->views) - 1);
	json_t *row = json_array();

	if (!flame->failed) {
		for (size_t i = 0; i < json_array_size(json_object_get(view, "columns")); i++)
			json_push(&row, make_cell(&cells[i]));
	}
	flame->failed |= json_array_append_new(json_object_get(view, "rows"), row) != 0;
}

int flame_write(FILE *out, const struct flame *flame, const char *title)
{
	if (flame->failed)
		return fail_nomem();
	return page_write(out, title, flame_script,
			  json_pack("{sO* sO*}", "facts", flame->facts, "views", flame->views));
}

void flame_clear(struct flame *flame)
{
	json_decref(flame->facts);
	json_decref(flame->views);
	*flame = (struct flame){};
}

static void add_profile_facts(struct flame *flame, const struct result *result)
{
	uint64_t missed = 0, unfinished = 0;

	vec_for_each(series, &result->series) {
		missed += series->missed;
		unfinished += series->unfinished;
	}
	flame_add_fact(flame, "Kernel", "%s", result->kernel);
	flame_add_fact(flame, "Elapsed", "%s", format_duration(result->elapsed_ns).text);
	flame_add_fact(flame, "Functions", "%zu", result->series.count);
	if (result->tracer_cost_ns)
		flame_add_fact(flame, "Tracer cost per call", "%s",
			       format_duration(result->tracer_cost_ns).text);
	flame_add_fact(flame, "Missed", "%llu", (unsigned long long)missed);
	flame_add_fact(flame, "Unfinished", "%llu", (unsigned long long)unfinished);
	flame_add_fact(flame, "Lost events", "%llu", (unsigned long long)result->lost_events);
}

int flame_write_profile(FILE *out, const struct result *result)
{
	static const enum figure shown[] = { FIGURE_TOTAL, FIGURE_SELF, FIGURE_COUNT, FIGURE_AVG,
					     FIGURE_MIN,   FIGURE_P50,	FIGURE_P99,   FIGURE_MAX };
	struct flame_column columns[ARRAY_SIZE(shown) + 2] = { { "function", FLAME_NAME } };
	scoped(flame_clear) struct flame flame = {};

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		columns[i + 1] =
			(struct flame_column){ figures[shown[i]].name,
					       shown[i] == FIGURE_COUNT ? FLAME_COUNT : FLAME_NS };
	add_profile_facts(&flame, result);
	flame_add_view(&flame, "Time", &result->stacks, FLAME_NS, columns);
	vec_for_each(series, &result->series) {
		struct flame_cell cells[ARRAY_SIZE(shown) + 1] = { { series->name } };

		for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
			cells[i + 1].number = figure_of(shown[i], series);
		flame_add_row(&flame, cells);
	}
	return flame_write(out, &flame, "ptool profile");
}
