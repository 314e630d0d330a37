#include "util/stats/multiplex.h"

uint64_t multiplex_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns)
{
	unsigned __int128 scaled;

	if (running_ns >= enabled_ns)
		return value;
	if (!running_ns)
		return 0;
	scaled = ((unsigned __int128)value * enabled_ns + running_ns / 2) / running_ns;
	return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

double multiplex_share(uint64_t enabled_ns, uint64_t running_ns)
{
	return running_ns >= enabled_ns ? 1 : (double)running_ns / (double)enabled_ns;
}

void multiplex_add(struct multiplex_sum *sum, uint64_t value, uint64_t runs, uint64_t enabled_ns,
		   uint64_t running_ns)
{
	if (__builtin_add_overflow(sum->value, multiplex_scale(value, enabled_ns, running_ns),
				   &sum->value))
		sum->value = UINT64_MAX;
	sum->runs += runs;
	sum->counted_runs += (double)runs * multiplex_share(enabled_ns, running_ns);
}

double multiplex_sum_share(const struct multiplex_sum *sum)
{
	return sum->runs ? sum->counted_runs / (double)sum->runs : 1;
}
