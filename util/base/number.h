/*
 * Strict parsing of what people type. White space around and inside ("8 M") and the case of a unit
 * do not matter. An error says what is accepted; the caller adds the option and its value.
 */
#pragma once

#include <stdint.h>

/* A decimal integer from min to max. */
int parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* "500ms", "1.5 s": ns, us, ms, s, m or h. A bare number counts in bare_unit_ns; 0 refuses it. */
int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns);

/* "8M", "512 kb", "1GiB", in powers of 1024. A bare number counts in bare_unit; 0 refuses it. */
int parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes);

struct number_text {
	char text[32];
};

/* For people: "812 ns", "40.1 ms". Use as format_duration(ns).text within one expression. */
struct number_text format_duration(uint64_t ns);

/* As parse_size takes it: "8M", "1408K". */
struct number_text format_size(uint64_t bytes);
