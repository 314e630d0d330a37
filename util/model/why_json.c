/* --why as JSON, in both directions: a series' field, and a slow call's keys. */
#include <string.h>

#include "util/base/error.h"
#include "util/model/band.h"
#include "util/model/field_types.h"

/* The places that a band lists, besides the bare ones. */
#define JSON_PLACES_MAX 100

static const char *const roles[] = {
	[BY_WAKER] = "woke",
	[BY_HOLDER] = "held_lock",
	[BY_RUNNER] = "had_cpu",
};

json_t *causes_to_json(const struct account *account)
{
	json_t *object = json_object();

	for (enum cause cause = 0; cause < CAUSES; cause++)
		json_put(&object, cause_key(cause), json_count(account->ns[cause]));
	return object;
}

static void put_frames(json_t **object, const char *key, const frame_list *frames)
{
	if (frames->count)
		json_put(object, key, frames_to_json(frames));
}

static json_t *culprit_to_json(const struct culprit *by)
{
	json_t *object = json_object(), *name = json_text(by->name ?: "");

	if (culprit_is_task(by)) {
		json_put(&object, "comm", name);
		json_put(&object, "pid", json_count(by->pid));
		json_put(&object, "tid", json_count(by->tid));
		json_put(&object, "role", json_string(roles[by->kind]));
		json_put(&object, "stack", frames_to_json(&by->stack));
	} else {
		json_put(&object, by->kind == BY_INTERRUPT ? "interrupt" : "cgroup", name);
		put_frames(&object, "stack", &by->stack);
	}
	put_frames(&object, "user_stack", &by->user_stack);
	return object;
}

static json_t *place_to_json(const struct band_place *time)
{
	const struct place *place = time->place;
	json_t *object = json_object();

	json_put(&object, "cause", json_string(cause_key(place->cause)));
	json_put(&object, "ns", json_count(time->ns));
	if (time->sampled)
		json_put(&object, "sampled", json_true());
	json_put(&object, "stack", frames_to_json(&place->stack));
	json_put(&object, "user_stack", frames_to_json(&place->user_stack));
	if (place->lock)
		json_put(&object, "lock", json_text(place->lock));
	if (place->by.kind != BY_NOBODY)
		json_put(&object, "by", culprit_to_json(&place->by));
	return object;
}

static void put_causes_and_places(json_t **object, const struct band *band)
{
	json_t *places = json_array();

	vec_for_each(place, &band->places)
		json_push(&places, place_to_json(place));
	json_put(object, "faults", json_count(band->account.faults));
	json_put(object, "causes", causes_to_json(&band->account));
	json_put(object, "places", places);
}

static json_t *band_to_json(const struct band *band)
{
	json_t *object = json_object();

	json_put(&object, "count", json_count(band->count));
	json_put(&object, "total_ns", json_count(band->total_ns));
	json_put(&object, "low_ns", json_count(band->low_ns));
	json_put(&object, "high_ns", json_count(band->high_ns));
	put_causes_and_places(&object, band);
	return object;
}

/* There can be hundreds, so what is zero is left out. */
static json_t *bucket_to_json(const struct why_bucket *calls)
{
	json_t *object = json_object(), *causes = json_object();

	for (enum cause cause = 0; cause < CAUSES; cause++) {
		if (calls->account.ns[cause])
			json_put(&causes, cause_key(cause), json_count(calls->account.ns[cause]));
	}
	json_put(&object, "low_ns", json_count(bucket_low(calls->bucket % WHY_PAST)));
	if (calls->bucket >= WHY_PAST)
		json_put(&object, "slower", json_true());
	json_put(&object, "count", json_count(calls->count));
	if (calls->account.faults)
		json_put(&object, "faults", json_count(calls->account.faults));
	json_put(&object, "causes", causes);
	return object;
}

static void write_why(json_t **object, const struct field_value *value)
{
	const struct series *series = container_of(value->member, struct series, why);
	json_t *why, *buckets;

	if (!value->result->why)
		return;
	why = json_object();
	for (enum band_kind kind = 0; kind < BAND_KINDS; kind++) {
		scoped(band_clear) struct band band =
			band_sums(series, kind, value->result->slower_ns);
		int err = band_add_places(&band, series, JSON_PLACES_MAX);

		json_put(&why, band_key(kind), err ? NULL : band_to_json(&band));
	}
	buckets = json_array();
	vec_for_each(calls, &series->why.buckets)
		json_push(&buckets, bucket_to_json(calls));
	json_put(&why, "buckets", buckets);
	json_put(object, value->key, why);
}

/* The reader of a member that must be an object. Its error needs passing back. */
static struct json_reader enter(struct json_reader *reader, const char *key)
{
	const json_t *member = json_object_get(reader->object, key);

	if (!json_is_object(member))
		json_refuse(reader, key, "an object");
	return (struct json_reader){ member, reader->err };
}

static void read_account(struct json_reader *reader, struct account *account)
{
	struct json_reader causes = enter(reader, "causes");
	uint64_t faults = 0;

	for (enum cause cause = 0; cause < CAUSES; cause++) {
		uint64_t ns = 0;

		if (json_has(&causes, cause_key(cause)))
			json_get_count(&causes, cause_key(cause), &ns);
		account->ns[cause] = ns;
	}
	reader->err = causes.err;
	if (json_has(reader, "faults"))
		json_get_count(reader, "faults", &faults);
	account->faults = faults;
}

static int parse_bucket(const json_t *item, void *why)
{
	struct json_reader reader = { item };
	struct why_bucket calls = {};
	uint64_t low_ns = 0;

	json_get_count(&reader, "low_ns", &low_ns);
	if (low_ns > INT64_MAX)
		json_refuse(&reader, "low_ns", "the start of a bucket");
	json_get_count(&reader, "count", &calls.count);
	read_account(&reader, &calls.account);
	if (reader.err)
		return reader.err;
	calls.bucket = bucket_of(low_ns);
	if (json_is_true(json_object_get(item, "slower")))
		calls.bucket += WHY_PAST;
	return why_add_bucket(why, &calls);
}

/* The bands follow from the buckets. Their places are not read back, since they have no bucket. */
static void read_why(struct json_reader *reader, const char *key, void *member)
{
	struct json_reader why;

	if (!json_has(reader, key))
		return;
	why = enter(reader, key);
	if (!json_has(&why, "buckets"))
		json_refuse(&why, "buckets", "an array");
	json_get_each(&why, "buckets", parse_bucket, member);
	if (why.err && !reader->err)
		reader->err = fail_context(why.err, "%s", key);
}

static void clear_why(void *member)
{
	why_clear(member);
}

static int merge_why(const struct field_merge *merge)
{
	return why_merge(merge->into, merge->from);
}

const struct field_type field_why = {
	.clear = clear_why,
	.merge = merge_why,
	.write = write_why,
	.read = read_why,
};

void call_why_to_json(json_t **object, const struct call_why *why)
{
	scoped(band_clear) struct band band = {};

	if (!call_why_is_known(why))
		return;
	if (band_of_call(&band, why))
		json_decref(take_ptr(*object));
	else
		put_causes_and_places(object, &band);
}

/* A string that lives as long as the object that is being read; or NULL if there is none. */
static const char *borrow_text(const struct json_reader *reader, const char *key)
{
	return json_string_value(json_object_get(reader->object, key));
}

static void read_task(struct json_reader *reader, struct culprit *by)
{
	const char *role = borrow_text(reader, "role") ?: "";

	by->kind = BY_WAKER;
	for (enum culprit_kind kind = BY_WAKER; kind <= BY_RUNNER; kind++) {
		if (strcmp(role, roles[kind]) == 0)
			by->kind = kind;
	}
	by->name = borrow_text(reader, "comm");
	json_get_id(reader, "pid", &by->pid);
	json_get_id(reader, "tid", &by->tid);
}

static void read_culprit(struct json_reader *place, struct culprit *by)
{
	struct json_reader reader = enter(place, "by");

	if (json_has(&reader, "interrupt"))
		*by = (struct culprit){ BY_INTERRUPT, borrow_text(&reader, "interrupt") };
	else if (json_has(&reader, "cgroup"))
		*by = (struct culprit){ BY_CGROUP, borrow_text(&reader, "cgroup") };
	else
		read_task(&reader, by);
	frames_from_json(&reader, "stack", &by->stack);
	frames_from_json(&reader, "user_stack", &by->user_stack);
	place->err = reader.err;
}

static void read_cause(struct json_reader *reader, enum cause *cause)
{
	const char *key = borrow_text(reader, "cause") ?: "";

	for (*cause = 0; *cause < CAUSES; ++*cause) {
		if (strcmp(key, cause_key(*cause)) == 0)
			return;
	}
	json_refuse(reader, "cause", "a cause");
}

static void clear_stacks(struct place *place)
{
	frames_clear(&place->stack);
	frames_clear(&place->user_stack);
	frames_clear(&place->by.stack);
	frames_clear(&place->by.user_stack);
}

static int parse_place(const json_t *item, void *why)
{
	struct json_reader reader = { item };
	scoped(clear_stacks) struct place place = {
		.sampled = json_is_true(json_object_get(item, "sampled")),
		.lock = borrow_text(&reader, "lock"),
	};
	uint64_t ns = 0;

	read_cause(&reader, &place.cause);
	json_get_count(&reader, "ns", &ns);
	frames_from_json(&reader, "stack", &place.stack);
	frames_from_json(&reader, "user_stack", &place.user_stack);
	if (json_has(&reader, "by"))
		read_culprit(&reader, &place.by);
	if (reader.err)
		return reader.err;
	return call_why_add_place(why, &place, ns);
}

void call_why_from_json(struct json_reader *reader, struct call_why *why)
{
	if (!json_has(reader, "causes"))
		return;
	read_account(reader, &why->account);
	json_get_each(reader, "places", parse_place, why);
}
