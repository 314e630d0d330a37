/*
 * Passes results to ptool's writers, so that formats can be tested with chosen figures and no
 * kernel.
 *
 *   render FILE [-n] [--hide-empty]   the latency results on stdin, one per line, as in -o FILE
 *   render --flame RESULT             a profile's page, with the folded stacks on stdin
 */
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/map.h"
#include "util/model/result_json.h"
#include "util/render/html/flame.h"
#include "util/render/writer.h"

static int render_latency(struct writer_options *options)
{
	guarded(writer_close) struct writer *writer = NULL;
	int err = format_choose(NULL, options->path, WRITER_FORMATS, &options->format);
	autofree char *line = NULL;
	size_t size = 0;

	while (!err && getline(&line, &size, stdin) > 0) {
		guarded(json_decref) json_t *json = json_loads(line, 0, NULL);
		scoped(result_clear) struct result result = {};
		bool last = ungetc(getchar(), stdin) == EOF;

		err = json_parse_result(json, &result);
		options->intervals = result.interval;
		if (!err && !writer)
			err = writer_open(options, &writer);
		err = err ?: writer_write(writer, &result, last);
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
	return flame_write_profile(stdout, &result);
}

int main(int argc, char **argv)
{
	struct writer_options options = { .path = argv[1] };
	bool flame = argc == 3 && strcmp(argv[1], "--flame") == 0;

	for (int i = 2; i < argc; i++) {
		options.nanoseconds |= strcmp(argv[i], "-n") == 0;
		options.hide_empty |= strcmp(argv[i], "--hide-empty") == 0;
	}
	if (!(flame ? render_flame(argv[2]) : render_latency(&options)))
		return 0;
	log_note("%s", error_message());
	return 1;
}
