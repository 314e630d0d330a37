/*
 * Tells a damaged time from a real pause, in the order of the file. A time that is far from those
 * before it is taken for damage, unless the next one is close to it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed is ready, and trusts times near 0. */
struct time_judge {
	uint64_t interval_ns; /* of the report, or 0. Long intervals make longer pauses credible */
	uint64_t trusted; /* the last time that was sound */
	uint64_t previous; /* the last time, sound or not */
};

/* Starts from a time that is known to be sound. */
void time_judge_trust(struct time_judge *judge, uint64_t time);

/* Starts from the median of three times, which is sound whichever one of them is damaged. */
void time_judge_trust_median(struct time_judge *judge, uint64_t a, uint64_t b, uint64_t c);

/* Judges the next time. */
bool time_is_sound(struct time_judge *judge, uint64_t time);
