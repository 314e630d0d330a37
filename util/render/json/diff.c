/* The JSON of "diff". */
#include <math.h>

#include "util/model/result_json.h"
#include "util/render/common/labels.h"
#include "util/render/common/writers.h"

static json_t *make_percent(const struct change *change, double difference, bool known)
{
	double percent = diff_percent(change, difference);

	return known && isfinite(percent) ? json_real(percent) : json_null();
}

static json_t *make_change(enum figure figure, const struct change *change)
{
	return json_pack("{sf sf so so so ss}", "old", change->before, "new", change->after,
			 "change_percent",
			 make_percent(change, change->after - change->before, true), "low_percent",
			 make_percent(change, change->low, change->judged), "high_percent",
			 make_percent(change, change->high, change->judged), "verdict",
			 diff_verdict(figure, change));
}

static json_t *make_changes(const struct series_pair *pair)
{
	json_t *object = json_object();

	for (enum figure figure = 0; pair_is_whole(pair) && figure < FIGURE_END; figure++) {
		const struct change *change = &pair->changes[figure];

		if (change->known)
			json_put(&object, figures[figure].key, make_change(figure, change));
	}
	return object;
}

static json_t *make_causes(const struct cause_changes *causes)
{
	enum cause grew = cause_that_grew(causes);
	json_t *object = json_object();

	for (enum cause cause = 0; cause < CAUSES; cause++)
		json_put(&object, cause_key(cause),
			 make_change(FIGURE_AVG, &causes->changes[cause]));
	return json_pack("{so ss?}", "causes", object, "grew",
			 grew < CAUSES ? cause_key(grew) : NULL);
}

static json_t *make_bands(const struct series_pair *pair)
{
	json_t *object = json_object();

	for (enum band_kind kind = 0; kind < BAND_KINDS; kind++)
		json_put(&object, band_key(kind), make_causes(&pair->bands[kind]));
	return object;
}

static json_t *make_pair(const struct series_pair *pair)
{
	json_t *object = json_pack("{so}", "name", json_text(pair->series->name));

	if (pair->series->group.count)
		json_put(&object, "group", group_to_json(&pair->series->group));
	for (enum side side = OLD; side < SIDES; side++)
		json_put(&object, diff_side_name(side),
			 json_pack("{so so so}", "runs", json_count(pair->runs[side]), "missed",
				   json_count(pair->missed[side]), "unfinished",
				   json_count(pair->unfinished[side])));
	json_put(&object, "figures", make_changes(pair));
	if (pair->bands)
		json_put(&object, "why", make_bands(pair));
	return object;
}

static json_t *make_side(const char *name, const struct result *result)
{
	return json_pack("{so so so so so}", "file", json_text(name), "engine",
			 json_text(result->engine), "kernel", json_text(result->kernel), "runs",
			 json_count(result_run_count(result)), "lost_events",
			 json_count(result->lost_events));
}

static json_t *make_gate(const struct gate *gate)
{
	json_t *rules = json_array(), *failures = json_array();

	vec_for_each(rule, &gate->rules)
		json_push(&rules, json_text(rule->text));
	vec_for_each(failure, &gate->failures) {
		autofree char *text = diff_describe_failure(failure);

		json_push(&failures, text ? json_text(text) : NULL);
	}
	return json_pack("{so sb so}", "rules", rules, "passed", !gate->failures.count, "failures",
			 failures);
}

/* A pair at a time: as jansson values, all of them take several times the memory of the results. */
int diff_json_write(FILE *out, const struct document *document)
{
	const struct comparison *comparison = document->comparison;
	const struct gate *gate = document->gate;
	json_t *object = json_head(RESULT_DIFF);
	int err;

	for (enum side side = OLD; side < SIDES; side++)
		json_put(&object, diff_side_name(side),
			 make_side(comparison->names[side], &comparison->results[side]));
	json_put(&object, "noise_judged", json_boolean(comparison_judges_noise(comparison)));
	fputc('{', out);
	err = json_write(out, object, JSON_EMBED);
	fputs(",\"series\":[", out);
	for (size_t i = 0; !err && i < comparison->pairs.count; i++) {
		fputs(i ? "," : "", out);
		err = json_write(out, make_pair(&comparison->pairs.items[i]), 0);
	}
	fputc(']', out);
	if (!err && gate->rules.count) {
		fputs(",\"gate\":", out);
		err = json_write(out, make_gate(gate), 0);
	}
	fputs("}\n", out);
	return err;
}
