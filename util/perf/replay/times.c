#include "util/perf/replay/times.h"

#include <sys/param.h>

#include "util/base/clock.h"

/* Two times are far apart if more than a day and more than this many intervals lie between them. */
#define FAR_NS (86400 * NS_PER_SEC)
#define FAR_INTERVALS 1000

static bool are_near(const struct time_judge *judge, uint64_t a, uint64_t b)
{
	uint64_t distance = MAX(a, b) - MIN(a, b);

	if (distance <= FAR_NS)
		return true;
	return judge->interval_ns && distance / judge->interval_ns <= FAR_INTERVALS;
}

void time_judge_trust(struct time_judge *judge, uint64_t time)
{
	judge->trusted = time;
	judge->previous = time;
}

void time_judge_trust_median(struct time_judge *judge, uint64_t a, uint64_t b, uint64_t c)
{
	time_judge_trust(judge, MAX(MIN(a, b), MIN(MAX(a, b), c)));
}

bool time_is_sound(struct time_judge *judge, uint64_t time)
{
	bool sound =
		are_near(judge, time, judge->trusted) || are_near(judge, time, judge->previous);

	judge->previous = time;
	if (sound)
		judge->trusted = time;
	return sound;
}
