#include "util/perf/intel_pt/sampler.h"

#include "util/perf/intel_pt/timing.h"

void sampler_init(struct sampler *sampler, const struct itrace_options *options,
		  const struct trace_config *config)
{
	uint64_t interval = options->interval;

	if (options->unit == ITRACE_NS && config->time_mult)
		interval = timing_ticks(config, interval);
	*sampler = (struct sampler){
		.options = options,
		.interval = interval ?: 1,
		.by_time = interval && options->unit != ITRACE_INSTRUCTIONS,
	};
	if (sampler->by_time)
		sampler->interval = UINT64_C(1) << (63 - __builtin_clzll(interval));
}

uint64_t sampler_due_by_time(struct sampler *sampler)
{
	uint64_t tick = sampler->tick + !sampler->running;
	uint64_t boundary = tick & -sampler->interval;

	if (boundary < sampler->last_boundary)
		return sampler->interval;
	if (boundary > sampler->last_boundary) {
		if (sampler->running)
			return 1;
		/* No sample is taken for a boundary that passed while tracing was off. */
		sampler->last_boundary = boundary;
		sampler->running = true;
	}
	return boundary + sampler->interval - tick;
}

uint64_t sampler_abandon(struct sampler *sampler)
{
	uint64_t unsettled = sampler->counted_cycles - sampler->settled_cycles;

	sampler->counted_cycles = sampler->settled_cycles;
	sampler->dated = false;
	sampler->running = false;
	return unsettled;
}
