/* "report --time", in the forms that perf takes. */
#include "util/perf/report/filter.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"

#define SPACES " \t\r\n"
#define WHOLE 1000000
#define ONE_PERCENT (WHOLE / 100)

static int refuse(void)
{
	return fail(EINVAL, "expected START,STOP in seconds, or a part such as 0%%-10%% or 10%%/2");
}

/* Reads a number with a fraction, in units of 1 / scale, and moves *text past it. */
static bool read_decimal(const char **text, uint64_t scale, uint64_t *value)
{
	const char *digits = *text + strspn(*text, SPACES), *at = digits;

	for (*value = 0; *at >= '0' && *at <= '9'; at++) {
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, (*at - '0') * scale, value))
			return false;
	}
	if (at == digits)
		return false;
	if (*at == '.') {
		for (at++; *at >= '0' && *at <= '9'; at++) {
			scale /= 10;
			if (__builtin_add_overflow(*value, (*at - '0') * scale, value))
				return false;
		}
	}
	*text = at;
	return true;
}

/* Moves *text past the sign if that comes next. */
static bool read_sign(const char **text, char sign)
{
	const char *at = *text + strspn(*text, SPACES);

	if (*at != sign)
		return false;
	*text = at + 1;
	return true;
}

static bool read_percent(const char **text, uint64_t *value)
{
	return read_decimal(text, ONE_PERCENT, value) && read_sign(text, '%') && *value <= WHOLE;
}

/* "10%" is the first tenth, and "10%/2" the second. */
static bool read_part(const char **text, struct time_range *range)
{
	uint64_t first, number = 1;

	*range = (struct time_range){ .in_percent = true };
	if (!read_percent(text, &first))
		return false;
	if (read_sign(text, '-')) {
		range->start = first;
		return read_percent(text, &range->end);
	}
	if (read_sign(text, '/') && !read_decimal(text, 1, &number))
		return false;
	range->start = first * (number - 1);
	range->end = first * number;
	return number && number <= WHOLE && range->end <= WHOLE;
}

/* Either end may be left out. A lone number is a start. */
static bool read_seconds(const char **text, struct time_range *range)
{
	bool has_start = read_decimal(text, NS_PER_SEC, &range->start);
	uint64_t end;

	range->end = UINT64_MAX;
	if (!read_sign(text, ','))
		return has_start;
	if (!read_decimal(text, NS_PER_SEC, &end))
		return has_start;
	range->end = end;
	return true;
}

int filter_parse_times(const char *text, struct report_filter *filter)
{
	bool in_percent = strchr(text, '%');

	do {
		struct time_range range = {};

		if (!(in_percent ? read_part(&text, &range) : read_seconds(&text, &range)))
			return refuse();
		if (range.start > range.end)
			return fail(EINVAL, "a range ends before it starts; swap its ends");
		if (vec_push(&filter->times, range))
			return -ENOMEM;
		text += strspn(text, in_percent ? "," SPACES : SPACES);
	} while (*text);
	return 0;
}

bool filter_needs_span(const struct report_filter *filter)
{
	vec_for_each(range, &filter->times) {
		if (range->in_percent)
			return true;
	}
	return false;
}

static uint64_t part_of(uint64_t span, uint64_t millionths)
{
	return span / WHOLE * millionths + span % WHOLE * millionths / WHOLE;
}

/* Parts that follow each other share no sample. */
void filter_set_span(struct report_filter *filter, uint64_t first, uint64_t last)
{
	vec_for_each(range, &filter->times) {
		uint64_t end = first + part_of(last - first, range->end);

		if (!range->in_percent)
			continue;
		range->start = first + part_of(last - first, range->start);
		range->end = range->end < WHOLE && end ? end - 1 : end;
		range->in_percent = false;
	}
}

bool filter_has_time(const struct report_filter *filter, uint64_t time)
{
	vec_for_each(range, &filter->times) {
		if (time >= range->start && time <= range->end)
			return true;
	}
	return !filter->times.count;
}
