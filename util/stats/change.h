/* How a figure's mean differs between two sets of runs, and whether noise could explain that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A figure over some runs. Zeroed is empty. */
struct spread {
	size_t runs;
	double mean;
	double squares; /* the sum of squared distances from the mean */
};

void spread_add(struct spread *spread, double value);

/* In the figure's own unit. */
struct change {
	double before;
	double after;
	bool known; /* each side has a run */
	bool judged; /* each side has two runs or more */
	double low; /* the 95% interval of after - before, if judged */
	double high;
};

/*
 * Welch's interval, widened on each side by resolution. That is an error which all runs share, such
 * as the width of a bucket, so their spread does not show it.
 */
struct change change_between(const struct spread *before, const struct spread *after,
			     double resolution);

/* 1 or -1 if the figure rose or fell beyond noise; else 0. */
static inline int change_direction(const struct change *change)
{
	if (change->judged && change->low > 0)
		return 1;
	if (change->judged && change->high < 0)
		return -1;
	return 0;
}

/* The value that Student's t stays within 95% of the time. freedom is at least 1. */
double student_t95(double freedom);
