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
