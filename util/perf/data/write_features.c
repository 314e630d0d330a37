#include "util/perf/data/write_features.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "util/base/cpuset.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/perf/counters/counter.h"

#define TOPOLOGY_FILE "/sys/devices/system/cpu/cpu%d/topology/%s"

struct known_build {
	const char *path;
	struct record_build_id record;
};

int feature_note_mapping(struct feature_facts *facts, const struct record_mmap2 *mapping)
{
	bool kernel = text_starts_with(mapping->path, PERFDATA_KERNEL_NAME);
	struct known_build *build;
	const char *path;

	if (!(mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return 0;
	path = intern(&facts->paths, kernel ? PERFDATA_KERNEL_NAME : mapping->path);
	if (!path)
		return -ENOMEM;
	if (map_get(&facts->build_ids, (uintptr_t)path))
		return 0;
	build = map_add_zeroed(&facts->build_ids, (uintptr_t)path, sizeof(*build));
	if (!build)
		return -ENOMEM;
	build->path = path;
	build->record.header.misc =
		(mapping->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) | RECORD_MISC_BUILD_ID_SIZE;
	build->record.pid = -1;
	build->record.size = mapping->build_id_size;
	memcpy(build->record.id, mapping->build_id, sizeof(build->record.id));
	return 0;
}

int feature_note_module(struct feature_facts *facts, const char *name, const struct build_id *id,
			struct symtab *symbols)
{
	guarded(symtab_destroy) struct symtab *table = symbols;
	struct written_module module = { intern(&facts->paths, name), *id, table };

	if (!module.name)
		return -ENOMEM;
	if (!table->symbols.count)
		return 0;
	vec_for_each(known, &facts->modules) {
		if (known->name == module.name && build_id_equal(&known->id, id))
			return 0;
	}
	if (vec_push(&facts->modules, module))
		return -ENOMEM;
	table = NULL;
	return 0;
}

void feature_facts_clear(struct feature_facts *facts)
{
	vec_for_each(module, &facts->modules)
		symtab_destroy(module->symbols);
	vec_free(&facts->modules);
	map_clear(&facts->build_ids, free);
	intern_pool_clear(&facts->paths);
	vec_free(&facts->traces);
}

static size_t padded_size(const char *text)
{
	return roundup(strlen(text) + 1, PERFDATA_STRING_ALIGN);
}

static void put_padded(FILE *out, const char *text)
{
	static const char zeros[PERFDATA_STRING_ALIGN];

	fputs(text, out);
	fwrite(zeros, padded_size(text) - strlen(text), 1, out);
}

static void put_string(FILE *out, const char *text)
{
	put_u32(out, padded_size(text));
	put_padded(out, text);
}

/* A list opens with its length, which is known only at its end. */
static long begin_list(FILE *out)
{
	long start = ftell(out);

	put_u32(out, 0);
	return start;
}

static void end_list(FILE *out, long start, uint32_t count)
{
	long end = ftell(out);

	fseek(out, start, SEEK_SET);
	put_u32(out, count);
	fseek(out, end, SEEK_SET);
}

static void put_build_ids(FILE *out, const struct feature_facts *facts)
{
	map_for_each(entry, &facts->build_ids) {
		struct known_build *build = entry->value;

		build->record.header.size = sizeof(build->record) + padded_size(build->path);
		fwrite(&build->record, sizeof(build->record), 1, out);
		put_padded(out, build->path);
	}
}

static void put_command_line(FILE *out, char *const *words)
{
	long list = begin_list(out);
	uint32_t count = 0;

	while (words[count])
		put_string(out, words[count++]);
	end_list(out, list, count);
}

static void put_events(FILE *out, const struct feature_facts *facts)
{
	put_u32(out, facts->event_count);
	put_u32(out, PERFDATA_ATTR_SIZE);
	for (size_t i = 0; i < facts->event_count; i++) {
		const struct written_event *event = &facts->events[i];

		fwrite(&event->attr, PERFDATA_ATTR_SIZE, 1, out);
		put_u32(out, event->ids.count);
		put_string(out, event->name);
		fwrite(event->ids.items, sizeof(uint64_t), event->ids.count, out);
	}
}

static void put_groups(FILE *out, const struct feature_facts *facts)
{
	uint32_t count = 0;

	for (size_t first = 0, end; first < facts->event_count; first = end) {
		end = first + 1;
		while (end < facts->event_count && facts->events[end].leader == first)
			end++;
		if (end - first == 1)
			continue;
		if (!count++)
			begin_list(out);
		put_string(out, "{anon_group}");
		put_u32(out, first);
		put_u32(out, end - first);
	}
	if (count)
		end_list(out, 0, count);
}

/* Each set of siblings once, from the lowest CPU in it. */
static void put_siblings(FILE *out, const struct cpuset *online, const char *file)
{
	long list = begin_list(out);
	uint32_t count = 0;

	cpuset_for_each(cpu, online) {
		autofree char *siblings = NULL;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), TOPOLOGY_FILE, cpu, file);
		if (file_read(path, &siblings, NULL) || strtol(siblings, NULL, 10) != cpu)
			continue;
		put_string(out, text_trim(siblings));
		count++;
	}
	end_list(out, list, count);
}

/* An offline CPU has no ids. */
static void put_topology_id(FILE *out, int cpu, const char *file)
{
	char path[PATH_MAX];
	int64_t id;

	snprintf(path, sizeof(path), TOPOLOGY_FILE, cpu, file);
	put_u32(out, file_read_number(path, &id) ? -1 : id);
}

static int put_cpus(FILE *out, enum feature feature)
{
	struct cpuset present, online;
	int err = cpuset_read("/sys/devices/system/cpu/present", &present);

	if (err)
		return err;
	err = cpuset_online(&online);
	if (err)
		return err;
	if (feature == FEATURE_NRCPUS) {
		put_u32(out, cpuset_last(&present) + 1);
		put_u32(out, cpuset_count(&online));
		return 0;
	}
	put_siblings(out, &online, "core_siblings_list");
	put_siblings(out, &online, "thread_siblings_list");
	for (int cpu = 0, last = cpuset_last(&present); cpu <= last; cpu++) {
		put_topology_id(out, cpu, "core_id");
		put_topology_id(out, cpu, "physical_package_id");
	}
	/* Written even if there are no dies, or perf would read a record's padding as this part. */
	put_siblings(out, &online, "die_cpus_list");
	for (int cpu = 0, last = cpuset_last(&present); cpu <= last; cpu++)
		put_topology_id(out, cpu, "die_id");
	return 0;
}

/* The values that /proc/cpuinfo gives the first CPU for these keys, with commas between them. */
static void put_cpu_info(FILE *out, const char *const keys[])
{
	autofclose FILE *info = fopen("/proc/cpuinfo", "re");
	autofree char *line = NULL;
	char values[256] = "";
	size_t capacity = 0;

	while (info && *keys && getline(&line, &capacity, info) > 1) {
		char *value = line, *key = text_trim(strsep(&value, ":"));
		size_t used = strlen(values);

		if (!value || strcmp(key, *keys) != 0)
			continue;
		snprintf(values + used, sizeof(values) - used, "%s%s", used ? "," : "",
			 text_trim(value));
		keys++;
	}
	if (!*keys)
		put_string(out, values);
}

static void put_pmus(FILE *out)
{
	autoclosedir DIR *folder = opendir(PMU_ROOT);
	const struct dirent *entry;
	long list = begin_list(out);
	uint32_t count = 0;

	while (folder && (entry = readdir(folder))) {
		char path[PATH_MAX];
		int64_t type;

		snprintf(path, sizeof(path), PMU_ROOT "/%s/type", entry->d_name);
		if (file_read_number(path, &type))
			continue;
		put_u32(out, type);
		put_string(out, entry->d_name);
		count++;
	}
	end_list(out, list, count);
}

static void put_traces(FILE *out, const struct feature_facts *facts)
{
	if (!facts->traces.count)
		return;
	put_u64(out, facts->traces.count);
	fwrite(facts->traces.items, sizeof(*facts->traces.items), facts->traces.count, out);
}

static void put_modules(FILE *out, const struct feature_facts *facts)
{
	if (!facts->modules.count)
		return;
	put_u32(out, facts->modules.count);
	vec_for_each(module, &facts->modules) {
		put_string(out, module->name);
		put_string(out, build_id_format(&module->id).text);
		put_u32(out, module->symbols->symbols.count);
		vec_for_each(symbol, &module->symbols->symbols) {
			put_u32(out, symbol->address);
			put_u32(out, symbol->binding);
			put_string(out, symbol->name);
		}
	}
}

static int put_feature(FILE *out, const struct feature_facts *facts, enum feature feature)
{
	struct utsname system;
	struct sysinfo memory;

	uname(&system);
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return tracing_data_write(out, facts->events, facts->event_count);
	case FEATURE_BUILD_ID:
		put_build_ids(out, facts);
		break;
	case FEATURE_HOSTNAME:
		put_string(out, system.nodename);
		break;
	case FEATURE_OSRELEASE:
		put_string(out, system.release);
		break;
	case FEATURE_VERSION:
		put_string(out, "ptool " PTOOL_VERSION);
		break;
	case FEATURE_ARCH:
		put_string(out, system.machine);
		break;
	case FEATURE_NRCPUS:
	case FEATURE_CPU_TOPOLOGY:
		return put_cpus(out, feature);
	case FEATURE_CPUDESC:
		put_cpu_info(out, (const char *[]){ "model name", NULL });
		break;
	case FEATURE_CPUID:
		put_cpu_info(out, (const char *[]){ "vendor_id", "cpu family", "model", "stepping",
						    NULL });
		break;
	case FEATURE_TOTAL_MEM:
		if (sysinfo(&memory) == 0)
			put_u64(out, (uint64_t)memory.totalram * memory.mem_unit / 1024);
		break;
	case FEATURE_CMDLINE:
		put_command_line(out, facts->command_line);
		break;
	case FEATURE_EVENT_DESC:
		put_events(out, facts);
		break;
	case FEATURE_PMU_MAPPINGS:
		put_pmus(out);
		break;
	case FEATURE_GROUP_DESC:
		put_groups(out, facts);
		break;
	case FEATURE_AUXTRACE:
		put_traces(out, facts);
		break;
	case FEATURE_MODULE_SYMBOLS:
		put_modules(out, facts);
		break;
	default:
		break;
	}
	return 0;
}

int feature_encode(const struct feature_facts *facts, enum feature feature, char **data,
		   size_t *size)
{
	FILE *out = open_memstream(data, size);
	int err;

	if (!out)
		return fail_nomem();
	err = put_feature(out, facts, feature);
	if (!err && ferror(out))
		err = fail_nomem();
	if (fclose(out))
		return fail_nomem();
	return err;
}
