/*
 * Passes results to ptool's writers, so that formats can be tested with chosen figures and no
 * kernel.
 *
 *   render FILE [-n] [--hide-empty] [--top=N]   the latency results on stdin, one per line
 *   render --flame RESULT                       a profile's page, with the folded stacks on stdin
 *
 * A stored result cannot say which bucket a place belongs to. So a series may have "accounts", to
 * be fed in as an engine does: each is the sum of "count" calls of "duration_ns", with the
 * "causes", "faults" and "places" that a slow call has.
 */
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/map.h"
#include "util/base/text.h"
#include "util/model/result_json.h"
#include "util/render/output.h"

static int add_account(const json_t *item, void *series)
{
	struct json_reader reader = { item };
	scoped(call_why_clear) struct call_why why = {};
	uint64_t ns = 0, count = 0;
	unsigned int bucket;
	int err;

	json_get_count(&reader, "duration_ns", &ns);
	json_get_count(&reader, "count", &count);
	call_why_from_json(&reader, &why);
	bucket = bucket_of(ns) + (json_has(&reader, "slower") ? WHY_PAST : 0);
	err = reader.err ? reader.err : why_add_calls(series, bucket, count, &why.account);
	vec_for_each(time, &why.places) {
		struct place place = *time->place;

		place.sampled = time->weight;
		if (!err)
			err = why_add_place(series, bucket, &place, time->ns + time->weight);
	}
	return err;
}

static int add_accounts(const json_t *json, struct result *result)
{
	for (size_t i = 0; i < result->series.count; i++) {
		struct json_reader reader = { json_array_get(json_object_get(json, "series"), i) };

		json_get_each(&reader, "accounts", add_account, &result->series.items[i]);
		if (reader.err)
			return reader.err;
	}
	return 0;
}

static int render_line(const char *line, bool last, struct output_config *config,
		       struct output **output)
{
	guarded(json_decref) json_t *json = json_loads(line, 0, NULL);
	scoped(result_clear) struct result result = {};
	int err = json_parse_result(json, &result);

	if (!err)
		err = add_accounts(json, &result);
	if (err)
		return err;
	if (!*output) {
		config->why = result.why;
		config->intervals = result.interval;
		err = output_open(config, output);
		if (err)
			return err;
	}
	return output_write_result(*output, &result, last);
}

static int render_latency(struct output_config *config)
{
	guarded(output_close) struct output *output = NULL;
	int err =
		format_choose(NULL, config->path, renderer_formats(config->kind), &config->format);
	autofree char *line = NULL;
	size_t size = 0;

	while (!err && getline(&line, &size, stdin) > 0) {
		bool last = ungetc(getchar(), stdin) == EOF;

		err = render_line(line, last, config, &output);
	}
	return err;
}

static int render_flame(const char *path)
{
	scoped(intern_pool_clear) struct intern_pool names = {};
	scoped(calltree_clear) struct calltree tree = {};
	scoped(result_clear) struct result result = {};
	autofree char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		char *weight = strrchr(line, ' '), *rest = line;
		uint32_t node = CALLTREE_ROOT;

		*weight++ = '\0';
		while (rest)
			node = calltree_child(&tree, node, intern(&names, strsep(&rest, ";")));
		calltree_add_weight(&tree, node, strtoull(weight, NULL, 10));
	}
	if (json_read_file(path, &result) || calltree_merge(&result.stacks, &tree))
		return -1;
	return profile_page_write(stdout, &(struct document){ &result });
}

int main(int argc, char **argv)
{
	struct output_config config = { .kind = RESULT_LATENCY, .path = argv[1] };
	bool flame = argc == 3 && strcmp(argv[1], "--flame") == 0;

	for (int i = 2; i < argc; i++) {
		config.style.nanoseconds |= strcmp(argv[i], "-n") == 0;
		config.style.hide_empty |= strcmp(argv[i], "--hide-empty") == 0;
		if (text_starts_with(argv[i], "--top=")) {
			config.style.top = strtoul(strchr(argv[i], '=') + 1, NULL, 10);
			config.style.top_chosen = true;
		}
	}
	if (!(flame ? render_flame(argv[2]) : render_latency(&config)))
		return 0;
	log_note("%s", error_message());
	return 1;
}
