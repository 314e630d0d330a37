#include "util/model/frames.h"

#include <string.h>

#include "util/base/error.h"
#include "util/model/json.h"

int frames_add(frame_list *frames, const char *name)
{
	char *copy = strdup(name);

	if (copy && vec_push(frames, copy) == 0)
		return 0;
	free(copy);
	return fail_nomem();
}

int frames_copy(frame_list *into, const frame_list *from)
{
	vec_for_each(name, from) {
		if (frames_add(into, *name))
			return -ENOMEM;
	}
	return 0;
}

void frames_clear(frame_list *frames)
{
	vec_for_each(name, frames)
		free(*name);
	vec_free(frames);
}

bool frames_end_with(const frame_list *frames, const frame_list *tail)
{
	if (tail->count > frames->count)
		return false;
	for (size_t i = 0; i < tail->count; i++) {
		if (strcmp(frames->items[frames->count - tail->count + i], tail->items[i]) != 0)
			return false;
	}
	return true;
}

bool frames_equal(const frame_list *a, const frame_list *b)
{
	return a->count == b->count && frames_end_with(a, b);
}

json_t *frames_to_json(const frame_list *frames)
{
	json_t *names = json_array();

	vec_for_each(name, frames)
		json_push(&names, json_text(*name));
	return names;
}

static int parse_frame(const json_t *item, void *frames)
{
	if (!json_is_string(item))
		return fail(EBADMSG, "not a string");
	return frames_add(frames, json_string_value(item));
}

void frames_from_json(struct json_reader *reader, const char *key, frame_list *frames)
{
	json_get_each(reader, key, parse_frame, frames);
}
