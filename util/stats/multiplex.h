/* Estimates for counters that took turns on the hardware. */
#pragma once

#include <stdint.h>

/* What value would have been had the counter run all the time; 0 if it never ran. Saturates. */
uint64_t multiplex_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns);

/* The share of the time that was counted, from 0 to 1; 1 if no time passed. */
double multiplex_share(uint64_t enabled_ns, uint64_t running_ns);

/* One counter over the runs of a program on several CPUs. Zeroed is empty. */
struct multiplex_sum {
	uint64_t value;
	uint64_t runs;
	double counted_runs;
};

/* Adds one CPU, scaled by its own times. */
void multiplex_add(struct multiplex_sum *sum, uint64_t value, uint64_t runs, uint64_t enabled_ns,
		   uint64_t running_ns);

/* The share that was counted, in which each CPU weighs as much as its runs; 1 without runs. */
double multiplex_sum_share(const struct multiplex_sum *sum);
