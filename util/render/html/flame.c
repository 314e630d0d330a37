/* Builds the data of the flame page. */
#include <math.h>
#include <stdarg.h>

#include "util/base/error.h"
#include "util/base/map.h"
#include "util/render/html/page.h"

PAGE_ASSET(flame_script, "flame.js");
PAGE_ASSET(graph_script, "flame_graph.js");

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

/* A call tree as the page takes it. */
struct flat_tree {
	json_t *names; /* each once */
	json_t *frames; /* three numbers each, in walk order: depth, index in names, self weight */
	struct map positions; /* name -> position + 1 */
};

static int add_frame(void *context, const struct call_path *path)
{
	struct flat_tree *flat = context;
	const char *name = path->names[path->depth - 1];
	uintptr_t position = (uintptr_t)map_get(&flat->positions, (uintptr_t)name);

	if (!position) {
		json_push(&flat->names, json_text(name));
		position = json_array_size(flat->names);
		if (!position || map_put(&flat->positions, (uintptr_t)name, (void *)position))
			return -ENOMEM;
	}
	json_push(&flat->frames, json_count(path->depth));
	json_push(&flat->frames, json_count(position - 1));
	json_push(&flat->frames, json_count(path->self));
	return 0;
}

const char *flame_graph_script(void)
{
	return graph_script;
}

json_t *flame_stacks(const struct calltree *tree, enum flame_unit weight)
{
	struct flat_tree flat = { json_array(), json_array() };

	if (calltree_walk(tree, add_frame, &flat))
		json_decref(take_ptr(flat.frames));
	map_clear(&flat.positions, NULL);
	return json_pack("{ss so so}", "unit", unit_names[weight], "names", flat.names, "frames",
			 flat.frames);
}

void flame_add_view(struct flame *flame, const char *title, const struct calltree *tree,
		    enum flame_unit weight, const struct flame_column *columns)
{
	json_t *view = flame_stacks(tree, weight), *heads = json_array();

	for (; columns->title; columns++)
		json_push(&heads, json_pack("{so ss}", "title", json_text(columns->title), "unit",
					    unit_names[columns->unit]));
	json_put(&view, "title", json_text(title));
	json_put(&view, "columns", heads);
	json_put(&view, "rows", json_array());
	append(flame, &flame->views, view);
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
	const char *const scripts[] = { graph_script, flame_script, NULL };

	if (flame->failed)
		return fail_nomem();
	return page_write(out, title, scripts,
			  json_pack("{sO* sO*}", "facts", flame->facts, "views", flame->views));
}

void flame_clear(struct flame *flame)
{
	json_decref(flame->facts);
	json_decref(flame->views);
	*flame = (struct flame){};
}
