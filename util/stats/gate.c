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

	if (strcmp(text + length + strspn(text + length, SPACES), "%") == 0) {
		rule->relative = true;
		rule->bound = strtod(text, &end) / 100;
		return length && end == text + length ? 0 : -EINVAL;
	}
	if (rule->figure == FIGURE_COUNT ? parse_number(text, 0, INT64_MAX, &amount)
					 : parse_duration(text, 0, &amount))
		return -EINVAL;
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
	/* "p99>5ms" and "p99<10%" read as limits on the figure itself. */
	if (!sign && rule->bound && !(rule->relative && rule->direction > 0))
		return fail(EINVAL,
			    "a rule bounds the change, not the figure; put + or - before %s",
			    amount);
	rule->bound *= sign ?: 1;
	return 0;
}

int gate_add_rules(struct gate *gate, const char *text)
{
	autofree char *copy = strdup(text);
	char *rest = copy;
	int err = copy ? 0 : fail_nomem();

	while (!err && rest) {
		char *word = text_trim(strsep(&rest, ","));
		struct gate_rule *rule = vec_add(&gate->rules);

		if (rule)
			rule->text = strdup(word);
		err = rule && rule->text ? parse_rule(word, rule) : fail_nomem();
	}
	return err;
}

/* Takes over reason. */
static int trip(struct gate *gate, const struct series_pair *pair, char *reason)
{
	if (reason && !vec_push(&gate->failures, ((struct gate_failure){ pair, reason })))
		return 0;
	free(reason);
	return fail_nomem();
}

/* The calls that were lost may well be the slow ones. */
static int check_result(struct gate *gate, const char *name, const struct result *result)
{
	uint64_t missed = 0;

	for (size_t i = 0; i < result_run_count(result); i++) {
		bool timed = false;

		vec_for_each(series, &result_run(result, i)->series) {
			timed |= series->count > 0;
			missed += series->missed;
		}
		if (!timed && result->runs.count)
			return trip(gate, NULL,
				    text_format("%s has no calls in run %zu", name, i + 1));
		if (!timed)
			return trip(gate, NULL, text_format("%s has no calls", name));
	}
	if (!result->lost_events && !missed)
		return 0;
	return trip(gate, NULL,
		    text_format("%s lost calls: %" PRIu64 " missed, %" PRIu64 " lost events", name,
				missed, result->lost_events));
}

static bool breaks(const struct gate_rule *rule, const struct change *change, bool judge_noise)
{
	/* Mirrored, so that a rule with '<' reads like one with '>'. */
	double bound = rule->direction * rule->bound * (rule->relative ? change->before : 1);
	double seen = rule->direction * (change->after - change->before);
	double least = rule->direction > 0 ? change->low : -change->high;
	/* 10% of 1000 is not quite 100 in binary. */
	double slack = fabs(bound) * 1e-12;

	if (rule->inclusive ? seen < bound - slack : seen <= bound + slack)
		return false;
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
		return trip(gate, pair,
			    text_format("%s went from 0 to %s, which trips %s", name,
					format_duration(fmin(change->after, 0x1p63)).text,
					rule->text));
	return trip(gate, pair,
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

static int check_pairs(struct gate *gate, const struct comparison *comparison)
{
	bool any_whole = false;
	int err = 0;

	vec_for_each(pair, &comparison->pairs) {
		if (!err && has_vanished(comparison, pair))
			err = trip(gate, pair,
				   text_format("no calls in %s", comparison->names[NEW]));
		if (!pair_is_whole(pair))
			continue;
		any_whole = true;
		vec_for_each(rule, &gate->rules)
			err = err
				      ?: check_rule(gate, pair, rule,
						    comparison_judges_noise(comparison));
	}
	if (err || any_whole || gate->failures.count)
		return err;
	return trip(gate, NULL, strdup("no series has calls in both results"));
}

int gate_apply(struct gate *gate, const struct comparison *comparison)
{
	int err = 0;

	if (!gate->rules.count)
		return 0;
	for (enum side side = OLD; !err && side < SIDES; side++)
		err = check_result(gate, comparison->names[side], &comparison->results[side]);
	return err ?: check_pairs(gate, comparison);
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
