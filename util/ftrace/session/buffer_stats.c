#include "util/ftrace/session/buffer_stats.h"

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/state/tracefs.h"

static uint64_t number_after(const char *text, const char *label, char **rest)
{
	const char *line = strstr(text, label);

	return line ? strtoull(line + strlen(label), rest, 10) : 0;
}

int buffer_stats_read(const struct session *session, uint32_t cpu, struct buffer_stats *stats)
{
	char file[sizeof("per_cpu/cpu4294967295/stats")];
	autofree char *text = NULL;
	char *fraction = NULL;
	int err;

	snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", cpu);
	err = tracefs_read(session_file(session, file).name, &text);
	if (err)
		return err;
	stats->waiting = number_after(text, "entries:", NULL);
	stats->given_out = number_after(text, "\nread events:", NULL);
	stats->lost = number_after(text, "\noverrun:", NULL) +
		      number_after(text, "\ncommit overrun:", NULL) +
		      number_after(text, "\ndropped events:", NULL);
	stats->now_ns = number_after(text, "\nnow ts:", &fraction) * NS_PER_SEC;
	stats->counts_time = fraction && *fraction == '.';
	if (stats->counts_time)
		stats->now_ns += strtoull(fraction + 1, NULL, 10) * NS_PER_US;
	return 0;
}
