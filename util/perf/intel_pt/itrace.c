/* The letters of --itrace. */
#include "util/perf/intel_pt/intel_pt.h"

#include <ctype.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"

#define DEFAULT_INTERVAL_NS (100 * NS_PER_US)
#define DEFAULT_DEPTH 127
#define MAX_DEPTH 1024
#define MAX_INTERVAL UINT64_C(1000000000000)

static const struct {
	const char *name;
	int unit;
	uint64_t factor;
} units[] = {
	{ "ns", ITRACE_NS, 1 },	  { "us", ITRACE_NS, NS_PER_US },  { "ms", ITRACE_NS, NS_PER_MS },
	{ "t", ITRACE_TICKS, 1 }, { "i", ITRACE_INSTRUCTIONS, 1 },
};

static void skip_separators(const char **text)
{
	*text += strspn(*text, " ,\t\r\n");
}

/* False if no number is next. One that is too large becomes UINT64_MAX. */
static bool take_number(const char **text, uint64_t *value)
{
	char *end;

	skip_separators(text);
	if (!isdigit((unsigned char)**text))
		return false;
	*value = strtoull(*text, &end, 10);
	*text = end;
	skip_separators(text);
	return true;
}

static int set_interval(struct itrace_options *options, uint64_t count, int unit, uint64_t factor)
{
	if (count > MAX_INTERVAL / factor)
		return fail(
			ERANGE,
			"the interval is too long; the most is 10^12 instructions, ticks or ns");
	options->unit = unit;
	options->interval = count * factor;
	return 0;
}

static int take_interval(const char **text, struct itrace_options *options)
{
	uint64_t count;

	if (!take_number(text, &count))
		return 0;
	if (!**text) /* As in perf, a bare number at the end is in ns. */
		return set_interval(options, count, ITRACE_NS, 1);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		size_t length = strlen(units[i].name);

		if (!strncasecmp(*text, units[i].name, length)) {
			*text += length;
			return set_interval(options, count, units[i].unit, units[i].factor);
		}
	}
	return fail(EINVAL,
		    "the interval needs a unit; use i (instructions), t (TSC ticks), ns, us or ms");
}

static int take_depth(const char **text, struct itrace_options *options)
{
	uint64_t depth = DEFAULT_DEPTH;

	if (take_number(text, &depth) && (depth < 1 || depth > MAX_DEPTH))
		return fail(ERANGE, "the depth of call chains must be from 1 to %d", MAX_DEPTH);
	options->chain_depth = depth;
	return 0;
}

static int take_letter(const char **text, struct itrace_options *options)
{
	char letter = *(*text)++;

	switch (letter) {
	case 'y':
		options->cycles = true;
		return take_interval(text, options);
	case 'i':
		options->instructions = true;
		return take_interval(text, options);
	case 'g':
		return take_depth(text, options);
	case 'A':
		options->approximate = true;
		return 0;
	case 'e':
		options->show_errors = true;
		return 0;
	default:
		return fail(EINVAL,
			    "'%c' is not supported; use y (cycles) or i (instructions) with an "
			    "interval, A, e and g, as in y0ns or iy100ig",
			    letter);
	}
}

int itrace_parse(const char *text, struct itrace_options *options)
{
	*options = (struct itrace_options){ .unit = ITRACE_NS, .interval = DEFAULT_INTERVAL_NS };
	text = text && *text ? text : "g";
	for (skip_separators(&text); *text; skip_separators(&text)) {
		int err = take_letter(&text, options);

		if (err)
			return err;
	}
	/* perf's interval would leave a short trace with few cycles samples, or none. */
	if (!options->cycles && !options->instructions) {
		options->cycles = options->instructions = true;
		options->interval = 0;
	}
	return 0;
}
