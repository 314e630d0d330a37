#include "util/base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"

#define SPACES " \t\r\n"
#define FRACTION_DIGITS_MAX 18

struct unit {
	const char *name;
	uint64_t factor;
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "nsec", 1 },
	{ "us", NS_PER_US },
	{ "\u00b5s", NS_PER_US },
	{ "usec", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "msec", NS_PER_MS },
	{ "s", NS_PER_SEC },
	{ "sec", NS_PER_SEC },
	{ "m", 60 * NS_PER_SEC },
	{ "min", 60 * NS_PER_SEC },
	{ "h", 3600 * NS_PER_SEC },
	{},
};

static const struct unit size_units[] = {
	{ "b", 1 },
	{ "k", 1 << 10 },
	{ "kb", 1 << 10 },
	{ "kib", 1 << 10 },
	{ "m", 1 << 20 },
	{ "mb", 1 << 20 },
	{ "mib", 1 << 20 },
	{ "g", 1 << 30 },
	{ "gb", 1 << 30 },
	{ "gib", 1 << 30 },
	{},
};

static bool is_blank(const char *text)
{
	return !text[strspn(text, SPACES)];
}

/* Returns the end of the digits; or NULL if there are none or they overflow. */
static const char *read_digits(const char *text, uint64_t *value)
{
	if (!isdigit((unsigned char)*text))
		return NULL;
	for (*value = 0; isdigit((unsigned char)*text); text++) {
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text - '0', value))
			return NULL;
	}
	return text;
}

int parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	uint64_t number;
	const char *end = read_digits(text + strspn(text, SPACES), &number);

	if (!end || !is_blank(end) || number < min || number > max)
		return fail(EINVAL, "expected a whole number from %" PRIu64 " to %" PRIu64, min,
			    max);
	*value = number;
	return 0;
}

static uint64_t find_factor(const char *text, const struct unit *units, uint64_t bare)
{
	text += strspn(text, SPACES);
	if (!*text)
		return bare;
	for (; units->name; units++) {
		size_t length = strlen(units->name);

		if (strncasecmp(text, units->name, length) == 0 && is_blank(text + length))
			return units->factor;
	}
	return 0;
}

/* Integer arithmetic throughout, so that "0.3s" is exactly 300 ms. */
static bool parse_quantity(const char *text, const struct unit *units, uint64_t bare,
			   uint64_t *value)
{
	uint64_t whole = 0, fraction = 0, scale = 1, factor;
	unsigned __int128 exact;

	text += strspn(text, SPACES);
	if (*text != '.')
		text = read_digits(text, &whole);
	if (text && *text == '.') {
		const char *digits = text + 1;

		text = read_digits(digits, &fraction);
		if (!text || text - digits > FRACTION_DIGITS_MAX)
			return false;
		while (digits++ < text)
			scale *= 10;
	}
	factor = text ? find_factor(text, units, bare) : 0;
	exact = (unsigned __int128)whole * factor + (unsigned __int128)fraction * factor / scale;
	if (!factor || exact > INT64_MAX)
		return false;
	*value = exact;
	return true;
}

int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
	if (!parse_quantity(text, time_units, bare_unit_ns, ns))
		return fail(EINVAL, "expected a time such as 500ms or 10s (ns, us, ms, s, m or h)");
	return 0;
}

int parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes)
{
	if (!parse_quantity(text, size_units, bare_unit, bytes))
		return fail(EINVAL, "expected a size such as 512K or 8M (B, K, M or G)");
	return 0;
}

struct number_text format_duration(uint64_t ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	struct number_text out;
	double value = ns;
	size_t unit = 0;
	int decimals;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(names); unit++)
		value /= 1000;
	decimals = unit ? (value < 9.995) + (value < 99.95) : 0;
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, names[unit]);
	return out;
}

struct number_text format_size(uint64_t bytes)
{
	const char *unit = "BKMG";
	struct number_text out;

	for (; bytes && bytes % 1024 == 0 && unit[1]; unit++)
		bytes /= 1024;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%c", bytes, *unit);
	return out;
}
