#include "util/model/slow_call.h"

#include <string.h>

#include "util/model/json.h"

int slow_call_copy(struct slow_call *into, const struct slow_call *from)
{
	*into = *from;
	memset(&into->stack, 0, sizeof(into->stack));
	return frames_copy(&into->stack, &from->stack);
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
	frames_from_json(&reader, "stack", &call->stack);
	return reader.err;
}

json_t *slow_call_to_json(const struct slow_call *call)
{
	json_t *object = json_object();

	json_put(&object, "duration_ns", json_count(call->duration_ns));
	json_put(&object, "time_ns", json_count(call->time_ns));
	json_put(&object, "pid", json_count(call->pid));
	json_put(&object, "tid", json_count(call->tid));
	json_put(&object, "comm", json_text(call->comm));
	json_put(&object, "cpu", json_count(call->cpu));
	json_put(&object, "stack", frames_to_json(&call->stack));
	return object;
}

void slow_call_clear(struct slow_call *call)
{
	frames_clear(&call->stack);
}
