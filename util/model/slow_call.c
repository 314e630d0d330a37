#include "util/model/slow_call.h"

#include <string.h>

#include "util/base/error.h"
#include "util/model/json.h"

static int add_frame(struct slow_call *call, const char *name)
{
	char **frame = vec_add(&call->stack);

	if (!frame)
		return -ENOMEM;
	*frame = strdup(name);
	return *frame ? 0 : fail_nomem();
}

int slow_call_copy(struct slow_call *into, const struct slow_call *from)
{
	*into = *from;
	memset(&into->stack, 0, sizeof(into->stack));
	vec_for_each(frame, &from->stack) {
		if (add_frame(into, *frame))
			return -ENOMEM;
	}
	return 0;
}

static int parse_frame(const json_t *item, void *call)
{
	if (!json_is_string(item))
		return fail(EBADMSG, "not a string");
	return add_frame(call, json_string_value(item));
}

int slow_call_from_json(const json_t *object, struct slow_call *call)
{
	struct json_reader reader = { object };

	json_get_count(&reader, "duration_ns", &call->duration_ns);
	json_get_count(&reader, "time_ns", &call->time_ns);
	json_get_id(&reader, "pid", &call->pid);
	json_get_id(&reader, "tid", &call->tid);
	json_get_id(&reader, "cpu", &call->cpu);
	json_get_word(&reader, "comm", call->comm, sizeof(call->comm));
	json_get_each(&reader, "stack", parse_frame, call);
	return reader.err;
}

json_t *slow_call_to_json(const struct slow_call *call)
{
	json_t *object = json_object(), *stack = json_array();

	vec_for_each(frame, &call->stack)
		json_push(&stack, json_text(*frame));
	json_put(&object, "duration_ns", json_count(call->duration_ns));
	json_put(&object, "time_ns", json_count(call->time_ns));
	json_put(&object, "pid", json_count(call->pid));
	json_put(&object, "tid", json_count(call->tid));
	json_put(&object, "comm", json_text(call->comm));
	json_put(&object, "cpu", json_count(call->cpu));
	json_put(&object, "stack", stack);
	return object;
}

void slow_call_clear(struct slow_call *call)
{
	vec_for_each(frame, &call->stack)
		free(*frame);
	vec_free(&call->stack);
}
