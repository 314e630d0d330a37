/* The libFuzzer target for saved results: any bytes as both sides of "ptool diff". */
#include <string.h>

#include "tests/fuzz/input.h"
#include "util/model/result_json.h"
#include "util/render/renderers.h"
#include "util/stats/gate.h"
#include "util/sys/proc.h"

static int read_side(const uint8_t *data, size_t size, struct result *result)
{
	autoclose int fd = input_file(data, size);

	return json_read_file(fd_path(fd).text, result);
}

static void write_diff(const struct document *document)
{
	autofclose FILE *out = fopen("/dev/null", "we");

	if (!out || renderer_find(RESULT_DIFF, FORMAT_TEXT)->write(out, document) ||
	    renderer_find(RESULT_DIFF, FORMAT_JSON)->write(out, document))
		abort();
}

/* A form feed divides the old result from the new. Without one they are the same. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(comparison_clear) struct comparison comparison = { .names = { "old", "new" } };
	scoped(gate_clear) struct gate gate = {};
	const uint8_t *divider = memchr(data, '\f', size), *end = data + size;
	const uint8_t *new = divider ? divider + 1 : data;

	if (read_side(data, (divider ?: end) - data, &comparison.results[OLD]) ||
	    read_side(new, end - new, &comparison.results[NEW]) || comparison_make(&comparison))
		return 0;
	if (gate_add_rules(&gate, "count<-1,avg>+5us,total>10%"))
		abort();
	if (gate_apply(&gate, &comparison) == 0)
		write_diff(&(struct document){ .comparison = &comparison, .gate = &gate });
	return 0;
}
