#include "util/model/slow_call.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/model/json.h"

/* RFC 3339, in local time. Its offset has a colon, which strftime leaves out. */
void slow_call_set_time(struct slow_call *call, uint64_t time_ns)
{
	uint64_t wall_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns() + time_ns;
	time_t seconds = wall_ns / NS_PER_SEC;
	char date[sizeof("2000-01-01T00:00:00")] = "", zone[sizeof("+0000")] = "";
	struct tm local = {};

	localtime_r(&seconds, &local);
	strftime(date, sizeof(date), "%FT%T", &local);
	strftime(zone, sizeof(zone), "%z", &local);
	call->time_ns = time_ns;
	snprintf(call->wall_time, sizeof(call->wall_time), "%s.%06u%.3s:%.2s", date,
		 (unsigned int)(wall_ns / NS_PER_US % 1000000), zone, zone + 3);
}

size_t slow_call_own_frames(const struct slow_call *call)
{
	if (frames_end_with(&call->stack, &call->user_stack))
		return call->stack.count - call->user_stack.count;
	return call->stack.count;
}

bool slow_call_same_stacks(const struct slow_call *a, const struct slow_call *b)
{
	return (a->stack.count || a->user_stack.count) && frames_equal(&a->stack, &b->stack) &&
	       frames_equal(&a->user_stack, &b->user_stack);
}

int slow_call_copy(struct slow_call *into, const struct slow_call *from)
{
	*into = *from;
	into->stack = into->user_stack = (frame_list){};
	into->values = (value_list){};
	into->why = (struct call_why){};
	into->name = from->name ? strdup(from->name) : NULL;
	if (from->name && !into->name)
		return fail_nomem();
	if (frames_copy(&into->stack, &from->stack) ||
	    frames_copy(&into->user_stack, &from->user_stack) ||
	    value_list_copy(&into->values, &from->values))
		return -ENOMEM;
	return call_why_copy(&into->why, &from->why);
}

int slow_call_from_json(const json_t *object, struct slow_call *call)
{
	struct json_reader reader = { object };

	if (json_has(&reader, "name"))
		json_get_text(&reader, "name", &call->name);
	json_get_count(&reader, "duration_ns", &call->duration_ns);
	json_get_count(&reader, "time_ns", &call->time_ns);
	if (json_has(&reader, "wall_time"))
		json_get_word(&reader, "wall_time", call->wall_time, sizeof(call->wall_time));
	json_get_id(&reader, "pid", &call->pid);
	json_get_id(&reader, "tid", &call->tid);
	json_get_id(&reader, "cpu", &call->cpu);
	json_get_word(&reader, "comm", call->comm, sizeof(call->comm));
	call->unfinished = json_is_true(json_object_get(object, "unfinished"));
	call->began_earlier = json_is_true(json_object_get(object, "began_earlier"));
	frames_from_json(&reader, "stack", &call->stack);
	frames_from_json(&reader, "user_stack", &call->user_stack);
	value_list_from_json(&reader, "values", &call->values);
	call_why_from_json(&reader, &call->why);
	return reader.err;
}

json_t *slow_call_to_json(const struct slow_call *call)
{
	json_t *object = json_object();

	if (call->name)
		json_put(&object, "name", json_text(call->name));
	json_put(&object, "duration_ns", json_count(call->duration_ns));
	json_put(&object, "time_ns", json_count(call->time_ns));
	if (*call->wall_time)
		json_put(&object, "wall_time", json_text(call->wall_time));
	json_put(&object, "pid", json_count(call->pid));
	json_put(&object, "tid", json_count(call->tid));
	json_put(&object, "comm", json_text(call->comm));
	json_put(&object, "cpu", json_count(call->cpu));
	if (call->unfinished)
		json_put(&object, "unfinished", json_true());
	if (call->began_earlier)
		json_put(&object, "began_earlier", json_true());
	if (call->values.count)
		json_put(&object, "values", value_list_to_json(&call->values));
	json_put(&object, "stack", frames_to_json(&call->stack));
	/* A call from an older file has neither. */
	if (call->user_stack.count || *call->wall_time)
		json_put(&object, "user_stack", frames_to_json(&call->user_stack));
	call_why_to_json(&object, &call->why);
	return object;
}

void slow_call_clear(struct slow_call *call)
{
	free(take_ptr(call->name));
	frames_clear(&call->stack);
	frames_clear(&call->user_stack);
	value_list_clear(&call->values);
	call_why_clear(&call->why);
}

static int slowest_first(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	return COMPARE(b->duration_ns, a->duration_ns);
}

static struct slow_call *find_unfinished(const slow_call_list *calls, const struct slow_call *later)
{
	vec_for_each(call, calls) {
		if (call->unfinished && call->tid == later->tid &&
		    call->time_ns == later->time_ns &&
		    strcmp(call->name ?: "", later->name ?: "") == 0)
			return call;
	}
	return NULL;
}

int slow_call_list_merge(slow_call_list *into, const slow_call_list *from)
{
	vec_for_each(call, from) {
		struct slow_call *copy = find_unfinished(into, call);

		if (copy)
			slow_call_clear(copy);
		else
			copy = vec_add(into);
		if (!copy || slow_call_copy(copy, call))
			return -ENOMEM;
	}
	vec_sort(into, slowest_first);
	return 0;
}

json_t *slow_call_list_to_json(const slow_call_list *calls)
{
	json_t *list = json_array();

	vec_for_each(call, calls)
		json_push(&list, slow_call_to_json(call));
	return list;
}

static int parse_call(const json_t *item, void *calls)
{
	struct slow_call *call = vec_add((slow_call_list *)calls);

	if (!call)
		return -ENOMEM;
	return slow_call_from_json(item, call);
}

void slow_call_list_from_json(struct json_reader *reader, const char *key, slow_call_list *calls)
{
	json_get_each(reader, key, parse_call, calls);
}

void slow_call_list_clear(slow_call_list *calls)
{
	vec_for_each(call, calls)
		slow_call_clear(call);
	vec_free(calls);
}
