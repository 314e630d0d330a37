/* The rules of "diff --fail-if", and the reasons why a comparison does not pass them. */
#pragma once

#include "util/stats/compare.h"

struct gate_rule {
	char *text; /* as typed */
	enum figure figure;
	int direction; /* 1 for '>', -1 for '<' */
	bool inclusive;
	bool relative; /* the bound is a share of the old value */
	double bound;
};

struct gate_failure {
	const struct series_pair *pair; /* NULL if it is about a whole result */
	char *reason;
};

/* Zeroed has no rules, and passes everything. */
struct gate {
	VEC(struct gate_rule) rules;
	VEC(struct gate_failure) failures;
};

/* Adds rules such as "p99>+10%,avg>+5us". */
int gate_add_rules(struct gate *gate, const char *text);

/* Fills in the failures, which point into the comparison. */
int gate_apply(struct gate *gate, const struct comparison *comparison);
void gate_clear(struct gate *gate);
