#include "util/render/slow_lines.h"

#include "util/base/log.h"
#include "util/model/result_json.h"
#include "util/render/text/parts.h"

/* So that someone who starts to follow the file sees a stack soon. */
#define FOLDED_MAX 100

bool slow_lines_can_write(enum format format)
{
	return format == FORMAT_TEXT || format == FORMAT_JSON;
}

static int write_json(FILE *out, const struct slow_call_line *line)
{
	json_t *object = json_head(RESULT_LATENCY);
	json_t *call = json_pack("{so}", "name", json_text(line->name));

	if (line->group && line->group->count)
		json_put(&call, "group", group_to_json(line->group));
	if (json_object_update_new(call, slow_call_to_json(line->call)))
		json_decref(take_ptr(call));
	json_put(&object, SLOW_CALL_KEY, call);
	if (line->thinned)
		json_put(&object, "thinned", json_count(line->thinned));
	return json_write_line(out, object);
}

static int write_text(struct slow_lines *lines, const struct slow_call_line *line)
{
	struct slow_call *previous = &lines->previous;

	if (lines->in_a_row >= FOLDED_MAX || !slow_call_same_stacks(previous, line->call)) {
		slow_call_clear(previous);
		lines->in_a_row = 0;
		if (frames_copy(&previous->stack, &line->call->stack) ||
		    frames_copy(&previous->user_stack, &line->call->user_stack))
			return -ENOMEM;
	}
	return slow_call_line_write(outfile_stream(lines->file), line, ++lines->in_a_row);
}

static int add(struct slow_call_sink *sink, const struct slow_call_line *line)
{
	struct slow_lines *lines = container_of(sink, struct slow_lines, sink);

	log_status_clear();
	lines->has_news = true;
	if (lines->format == FORMAT_JSON)
		return write_json(outfile_stream(lines->file), line);
	return write_text(lines, line);
}

/* With nothing to write, a flush still finds out that a pipe's reader has gone. */
static int flush(struct slow_call_sink *sink)
{
	struct slow_lines *lines = container_of(sink, struct slow_lines, sink);

	if (!lines->has_news)
		return outfile_flush(lines->file);
	lines->has_news = false;
	return outfile_commit(lines->file);
}

/* The first flush makes the file, so that it can be followed before any call is slow. */
void slow_lines_init(struct slow_lines *lines, struct outfile *file, enum format format)
{
	*lines = (struct slow_lines){ { add, flush }, file, format, .has_news = true };
}

void slow_lines_interrupt(struct slow_lines *lines)
{
	if (lines->in_a_row)
		fputc('\n', outfile_stream(lines->file));
	slow_lines_clear(lines);
}

void slow_lines_clear(struct slow_lines *lines)
{
	slow_call_clear(&lines->previous);
	lines->in_a_row = 0;
}
