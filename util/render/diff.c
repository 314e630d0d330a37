#include "util/render/diff.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/model/result_json.h"
#include "util/render/label.h"

static const char *const side_names[SIDES] = { "old", "new" };

static const char *verdict_of(enum figure figure, const struct change *change)
{
	static const char *const words[][3] = { { "faster", "inconclusive", "slower" },
						{ "fewer", "inconclusive", "more" } };

	return words[figure == FIGURE_COUNT][change_direction(change) + 1];
}

/* Not finite if the figure rose from 0. */
static double percent_of(const struct change *change, double difference)
{
	return difference ? 100 * difference / change->before : 0;
}

static struct number_text format_percent(const struct change *change, double difference)
{
	struct number_text out = { "-" };

	if (isfinite(percent_of(change, difference)))
		snprintf(out.text, sizeof(out.text), "%+.1f%%", percent_of(change, difference));
	return out;
}

static struct number_text format_figure(enum figure figure, double value)
{
	struct number_text out;

	if (figure != FIGURE_COUNT)
		return format_duration(fmin(value + 0.5, 0x1p63));
	snprintf(out.text, sizeof(out.text), "%.*f", value != floor(value), value);
	return out;
}

static void write_change(FILE *out, enum figure figure, const struct change *change, bool colour)
{
	int direction = colour && figure != FIGURE_COUNT ? change_direction(change) : 0;
	char interval[80] = "-";

	if (change->judged)
		snprintf(interval, sizeof(interval), "%s to %s",
			 format_percent(change, change->low).text,
			 format_percent(change, change->high).text);
	fprintf(out, "  %-6s %11s %11s %9s %22s  ", figures[figure].name,
		format_figure(figure, change->before).text,
		format_figure(figure, change->after).text,
		format_percent(change, change->after - change->before).text, interval);
	if (direction)
		fputs(direction > 0 ? "\033[31m" : "\033[32m", out);
	fprintf(out, "%s%s\n", verdict_of(figure, change), direction ? "\033[0m" : "");
}

static void write_untimed(FILE *out, const char *name, const uint64_t *counts)
{
	if (counts[OLD] || counts[NEW])
		fprintf(out, "  %s in all runs: %" PRIu64 " old, %" PRIu64 " new\n", name,
			counts[OLD], counts[NEW]);
}

static int write_pair(FILE *out, const struct series_pair *pair, bool colour)
{
	autofree char *label = label_series(pair->series);

	if (!label)
		return -ENOMEM;
	fprintf(out, "\n# %s\n", label);
	if (pair_is_whole(pair)) {
		fprintf(out, "# %-6s %11s %11s %9s %22s  %s\n", "FIGURE", "OLD", "NEW", "CHANGE",
			"95% INTERVAL", "VERDICT");
		for (enum figure figure = 0; figure < FIGURE_END; figure++) {
			if (pair->changes[figure].known)
				write_change(out, figure, &pair->changes[figure], colour);
		}
	}
	for (enum side side = OLD; side < SIDES; side++) {
		if (!pair->runs[side])
			fprintf(out, "  no timed calls in the %s result\n", side_names[side]);
	}
	write_untimed(out, "missed", pair->missed);
	write_untimed(out, "unfinished", pair->unfinished);
	return 0;
}

static void write_sides(FILE *out, const struct comparison *comparison)
{
	for (enum side side = OLD; side < SIDES; side++) {
		const struct result *result = &comparison->results[side];
		size_t runs = result_run_count(result);

		fprintf(out, "# %s: ", side_names[side]);
		text_print(out, 0, comparison->names[side]);
		fprintf(out, ", %zu run%s, ", runs, runs == 1 ? "" : "s");
		text_print(out, 0, result->engine);
		fputs(" on ", out);
		text_print(out, 0, result->kernel);
		if (result->lost_events)
			fprintf(out, ", %" PRIu64 " lost events", result->lost_events);
		fputc('\n', out);
	}
	if (strcmp(comparison->results[OLD].engine, comparison->results[NEW].engine) != 0)
		fputs("# the engines differ, and each adds its own cost to a duration\n", out);
	if (!comparison_judges_noise(comparison))
		fprintf(out, "# can't judge noise from a single run; %s\n",
			comparison->results[OLD].kind == RESULT_PROFILE
				? "profile both sides five times, and join each side's files with cat"
				: "measure both sides with --repeat 5");
	if (!comparison->pairs.count)
		fputs("\n# no calls in either result\n", out);
}

/* Malloc'ed, or NULL. */
static char *describe_failure(const struct gate_failure *failure)
{
	autofree char *label = failure->pair ? label_series(failure->pair->series) : NULL;

	if (!failure->pair)
		return strdup(failure->reason);
	return label ? text_format("%s: %s", label, failure->reason) : NULL;
}

int diff_write_text(FILE *out, const struct comparison *comparison, const struct gate *gate,
		    bool colour)
{
	write_sides(out, comparison);
	vec_for_each(pair, &comparison->pairs) {
		if (write_pair(out, pair, colour))
			return -ENOMEM;
	}
	if (gate->rules.count)
		fprintf(out, "\n# gate: %s%s\n", gate->failures.count ? "failed" : "passed",
			comparison_judges_noise(comparison) ? "" : ", without judging noise");
	vec_for_each(failure, &gate->failures) {
		autofree char *text = describe_failure(failure);

		if (!text)
			return fail_nomem();
		fprintf(out, "  %s\n", text_make_printable(text));
	}
	return 0;
}

static json_t *make_percent(const struct change *change, double difference, bool known)
{
	double percent = percent_of(change, difference);

	return known && isfinite(percent) ? json_real(percent) : json_null();
}

static json_t *make_changes(const struct series_pair *pair)
{
	json_t *object = json_object();

	for (enum figure figure = 0; pair_is_whole(pair) && figure < FIGURE_END; figure++) {
		const struct change *change = &pair->changes[figure];

		if (!change->known)
			continue;
		json_put(&object, figures[figure].key,
			 json_pack("{sf sf so so so ss}", "old", change->before, "new",
				   change->after, "change_percent",
				   make_percent(change, change->after - change->before, true),
				   "low_percent", make_percent(change, change->low, change->judged),
				   "high_percent",
				   make_percent(change, change->high, change->judged), "verdict",
				   verdict_of(figure, change)));
	}
	return object;
}

static json_t *make_pair(const struct series_pair *pair)
{
	json_t *object = json_pack("{so}", "name", json_text(pair->series->name));

	if (pair->series->group.count)
		json_put(&object, "group", group_to_json(&pair->series->group));
	for (enum side side = OLD; side < SIDES; side++)
		json_put(&object, side_names[side],
			 json_pack("{so so so}", "runs", json_count(pair->runs[side]), "missed",
				   json_count(pair->missed[side]), "unfinished",
				   json_count(pair->unfinished[side])));
	json_put(&object, "figures", make_changes(pair));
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
		autofree char *text = describe_failure(failure);

		json_push(&failures, text ? json_text(text) : NULL);
	}
	return json_pack("{so sb so}", "rules", rules, "passed", !gate->failures.count, "failures",
			 failures);
}

int diff_write_json(FILE *out, const struct comparison *comparison, const struct gate *gate)
{
	json_t *object = json_head(RESULT_DIFF), *pairs = json_array();

	for (enum side side = OLD; side < SIDES; side++)
		json_put(&object, side_names[side],
			 make_side(comparison->names[side], &comparison->results[side]));
	json_put(&object, "noise_judged", json_boolean(comparison_judges_noise(comparison)));
	vec_for_each(pair, &comparison->pairs)
		json_push(&pairs, make_pair(pair));
	json_put(&object, "series", pairs);
	if (gate->rules.count)
		json_put(&object, "gate", make_gate(gate));
	return json_write_line(out, object);
}
