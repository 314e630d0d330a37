#include "util/stats/totals.h"

#include "util/base/scope.h"
#include "util/model/series.h"

/* A merge appends new series, so those that were ever reported under their own name keep it. */
int totals_add(struct result *totals, const struct result *interval)
{
	scoped(result_clear) struct result excess = {};
	int err = result_merge(totals, interval);

	while (!err && totals->series.count > TOTALS_SERIES_MAX) {
		struct series *last = &totals->series.items[totals->series.count - 1];

		group_make_overflow(&last->group);
		err = vec_push(&excess.series, *last);
		totals->series.count -= !err;
	}
	result_set_engine(&excess, totals->engine);
	return err || !excess.series.count ? err : result_merge(totals, &excess);
}
