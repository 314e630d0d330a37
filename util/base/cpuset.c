#include "util/base/cpuset.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/base/text.h"

int cpuset_next(const struct cpuset *set, int from)
{
	for (; from < CPUSET_MAX; from = (from | 63) + 1) {
		uint64_t rest = set->words[from / 64] >> from % 64;

		if (rest)
			return from + __builtin_ctzll(rest);
	}
	return -1;
}

unsigned int cpuset_count(const struct cpuset *set)
{
	unsigned int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

int cpuset_last(const struct cpuset *set)
{
	int last = -1;

	cpuset_for_each(cpu, set)
		last = cpu;
	return last;
}

int cpuset_parse(const char *list, struct cpuset *set)
{
	autofree char *copy = strdup(list);
	char *rest = copy;

	if (!copy)
		return fail_nomem();
	while (rest) {
		char *to = strsep(&rest, ","), *from = strsep(&to, "-");
		uint64_t first, last;

		if (parse_number(from, 0, CPUSET_MAX - 1, &first) ||
		    parse_number(to ? to : from, first, CPUSET_MAX - 1, &last))
			return fail(EINVAL, "expected a list of CPUs such as 0,2 or 0-3");
		while (first <= last)
			cpuset_add(set, first++);
	}
	return 0;
}

char *cpuset_format(const struct cpuset *set)
{
	const char *comma = "";
	char *list = NULL;
	size_t size;
	FILE *out = open_memstream(&list, &size);

	if (!out)
		return NULL;
	cpuset_for_each(cpu, set) {
		int first = cpu;

		while (cpuset_has(set, cpu + 1))
			cpu++;
		fprintf(out, "%s%d", comma, first);
		if (cpu > first)
			fprintf(out, "-%d", cpu);
		comma = ",";
	}
	fclose(out);
	return list;
}

int cpuset_read(const char *path, struct cpuset *set)
{
	autofree char *list = NULL;
	int err = file_read(path, &list, NULL);

	*set = (struct cpuset){};
	if (err || !*text_trim(list))
		return err;
	err = cpuset_parse(list, set);
	return err ? fail_context(err, "cannot read %s", path) : 0;
}

int cpuset_online(struct cpuset *set)
{
	return cpuset_read("/sys/devices/system/cpu/online", set);
}

int cpuset_possible(struct cpuset *set)
{
	return cpuset_read("/sys/devices/system/cpu/possible", set);
}
