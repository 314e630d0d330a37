#include "util/stats/change.h"

#include <math.h>

#include "util/base/macros.h"

/* Welford's update, which stays exact where the values are large and close together. */
void spread_add(struct spread *spread, double value)
{
	double distance = value - spread->mean;

	spread->mean += distance / ++spread->runs;
	spread->squares += distance * (value - spread->mean);
}

/* log(t) is so nearly linear in 1 / freedom that these points give t within 1%. */
double student_t95(double freedom)
{
	static const struct {
		double freedom;
		double t;
	} points[] = { { 1, 12.706 }, { 1.5, 6.017 },	  { 2, 4.303 }, { 3, 3.182 },
		       { 4, 2.776 },  { 5, 2.571 },	  { 7, 2.365 }, { 10, 2.228 },
		       { 30, 2.042 }, { INFINITY, 1.960 } };
	size_t i = 0;
	double part;

	while (i + 2 < ARRAY_SIZE(points) && freedom > points[i + 1].freedom)
		i++;
	part = (1 / points[i].freedom - 1 / freedom) /
	       (1 / points[i].freedom - 1 / points[i + 1].freedom);
	return points[i].t * pow(points[i + 1].t / points[i].t, part);
}

static double variance_of_mean(const struct spread *spread)
{
	return spread->squares / (spread->runs - 1) / spread->runs;
}

struct change change_between(const struct spread *before, const struct spread *after,
			     double resolution)
{
	struct change change = { .before = before->mean,
				 .after = after->mean,
				 .known = before->runs && after->runs,
				 .judged = before->runs > 1 && after->runs > 1 };
	double first, second, margin = resolution;

	if (!change.judged)
		return change;
	first = variance_of_mean(before);
	second = variance_of_mean(after);
	if (first + second > 0) {
		double freedom = pow(first + second, 2) / (first * first / (before->runs - 1) +
							   second * second / (after->runs - 1));

		margin += student_t95(freedom) * sqrt(first + second);
	}
	/* No figure can fall below 0. */
	change.low = fmax(after->mean - before->mean - margin, -before->mean);
	change.high = after->mean - before->mean + margin;
	return change;
}
