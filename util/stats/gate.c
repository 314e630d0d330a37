#include "util/stats/gate.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/base/text.h"

#define SPACES " \t"

static int parse_amount(const char *text, struct gate_rule *rule)
{
	size_t length = strspn(text, "0123456789.");
	uint64_t amount;
	char *end;
	int err;

	if (strcmp(text + length + strspn(text + length, SPACES), "%") == 0) {
		rule->relative = true;
		rule->bound = strtod(text, &end) / 100;
		return length && end == text + length ? 0 : -EINVAL;
	}
	if (rule->figure == FIGURE_COUNT)
		err = parse_number(text, 0, INT64_MAX, &amount);
	else
		err = parse_duration(text, 0, &amount);
	if (err)
		return err;
	rule->bound = amount;
	return 0;
}

static int parse_rule(char *text, struct gate_rule *rule)
{
	char *relation = strpbrk(text, "<>"), *amount;
	int sign;

	if (!relation)
		return fail(EINVAL, "expected a rule such as 'p99>+10%%', quoted for the shell");
	rule->direction = *relation == '>' ? 1 : -1;
	rule->inclusive = relation[1] == '=';
	amount = text_trim(relation + 1 + rule->inclusive);
	*relation = '\0';
	rule->figure = figure_find(text_trim(text));
	if (rule->figure == FIGURE_END)
		return fail(EINVAL,
			    "expected one of the figures count, total, self, avg, min, p50, "
			    "p90, p99, p99.9 and max");
	sign = (*amount == '+') - (*amount == '-');
	if (parse_amount(text_trim(amount + abs(sign)), rule))
		return fail(EINVAL, "expected a change such as +10%% or %s",
			    rule->figure == FIGURE_COUNT ? "+100" : "+5us");
	/*
	 * Without a sign, "p99>5ms" and "p99<10%" would be taken for limits on the figure itself.
	 */
	if (!sign && rule->bound && !(rule->relative && rule->direction > 0))
		return fail(EINVAL,
			    "a rule bounds the change, not the figure; put + or - before %s",
			    amount);
	if (sign < 0)
		rule->bound = -rule->bound;
	return 0;
}

int gate_add_rules(struct gate *gate, const char *text)
{
	autofree char *copy = strdup(text);

	if (!copy)
		return fail_nomem();
	for (char *rest = copy; rest;) {
		char *word = text_trim(strsep(&rest, ","));
		struct gate_rule *rule = vec_add(&gate->rules);
		int err;

		if (!rule)
			return -ENOMEM;
		rule->text = strdup(word);
		if (!rule->text)
			return fail_nomem();
		err = parse_rule(word, rule);
		if (err)
			return err;
	}
	return 0;
}

/* Takes over reason. */
static int add_failure(struct gate *gate, const struct series_pair *pair, char *reason)
{
	if (reason && !vec_push(&gate->failures, ((struct gate_failure){ pair, reason })))
		return 0;
	free(reason);
	return fail_nomem();
}

/*
 * A result without calls cannot pass. Nor can one that lost some, or was cut short: the calls that
 * it lacks may be the slow ones.
 */
static int check_result(struct gate *gate, const char *name, const struct result *result)
{
	uint64_t missed = 0;

	if (*result->cut_short.text)
		return add_failure(
			gate, NULL,
			text_format("%s was cut short: %s", name, result->cut_short.text));
	for (size_t i = 0; i < result_run_count(result); i++) {
		bool timed = false;

		vec_for_each(series, &result_run(result, i)->series) {
			timed |= series->count > 0;
			missed += series->missed;
		}
		if (!timed && result->runs.count)
			return add_failure(gate, NULL,
					   text_format("%s has no calls in run %zu", name, i + 1));
		if (!timed)
			return add_failure(gate, NULL, text_format("%s has no calls", name));
	}
	if (!result->lost_events && !missed)
		return 0;
	return add_failure(gate, NULL,
			   text_format("%s lost calls: %" PRIu64 " missed, %" PRIu64 " lost events",
				       name, missed, result->lost_events));
}

static bool breaks(const struct gate_rule *rule, const struct change *change, bool judge_noise)
{
	/* Mirrored, so that a rule with '<' reads like one with '>'. */
	double bound = rule->direction * rule->bound * (rule->relative ? change->before : 1);
	double seen = rule->direction * (change->after - change->before);
	double least = rule->direction > 0 ? change->low : -change->high;
	/* For rounding: in floating point, 10% of 1000 is not exactly 100. */
	double slack = fabs(bound) * 1e-12;

	if (rule->inclusive ? seen < bound - slack : seen <= bound + slack)
		return false;
	/* Past the bound. With several runs, the change must also be more than noise. */
	return !judge_noise || (change->judged && least > fmin(bound, 0));
}

static int check_rule(struct gate *gate, const struct series_pair *pair,
		      const struct gate_rule *rule, bool judge_noise)
{
	const struct change *change = &pair->changes[rule->figure];
	const char *name = figures[rule->figure].name;

	if (!change->known)
		return fail(EINVAL,
			    "rule '%s': these results have no %s of %s; gate on another figure",
			    rule->text, name, pair->series->name);
	if (!breaks(rule, change, judge_noise))
		return 0;
	if (!change->before)
		return add_failure(gate, pair,
				   text_format("%s went from 0 to %s, which trips %s", name,
					       format_duration(fmin(change->after, 0x1p63)).text,
					       rule->text));
	return add_failure(gate, pair,
			   text_format("%s changed by %+.1f%%, which trips %s", name,
				       100 * (change->after - change->before) / change->before,
				       rule->text));
}

/* Groups and a profile's functions come and go, but a function that was asked for should stay. */
static bool has_vanished(const struct comparison *comparison, const struct series_pair *pair)
{
	const struct result *old = &comparison->results[OLD];

	return old->kind == RESULT_LATENCY && !pair->series->group.count &&
	       pair->runs[OLD] == result_run_count(old) && !pair->runs[NEW];
}

static int check_pair(struct gate *gate, const struct comparison *comparison,
		      const struct series_pair *pair)
{
	if (has_vanished(comparison, pair))
		return add_failure(gate, pair,
				   text_format("no calls in %s", comparison->names[NEW]));
	if (!pair_is_whole(pair))
		return 0;
	vec_for_each(rule, &gate->rules) {
		int err = check_rule(gate, pair, rule, comparison_judges_noise(comparison));

		if (err)
			return err;
	}
	return 0;
}

int gate_apply(struct gate *gate, const struct comparison *comparison)
{
	bool any_whole = false;
	int err;

	if (!gate->rules.count)
		return 0;
	for (enum side side = OLD; side < SIDES; side++) {
		err = check_result(gate, comparison->names[side], &comparison->results[side]);
		if (err)
			return err;
	}
	vec_for_each(pair, &comparison->pairs) {
		err = check_pair(gate, comparison, pair);
		if (err)
			return err;
		any_whole |= pair_is_whole(pair);
	}
	if (!any_whole && !gate->failures.count)
		return add_failure(gate, NULL, strdup("no series has calls in both results"));
	return 0;
}

void gate_clear(struct gate *gate)
{
	vec_for_each(rule, &gate->rules)
		free(rule->text);
	vec_free(&gate->rules);
	vec_for_each(failure, &gate->failures)
		free(failure->reason);
	vec_free(&gate->failures);
}
