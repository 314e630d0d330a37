#include "util/bpf/slowest.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/sys/tasks.h"
#include "util/uprobe/mapped_files.h"

/* A function's call of its trampoline lies within so many bytes of its start. */
#define PATCH_SITE_END 9

static int by_probe_then_slowest(const void *left, const void *right)
{
	const struct slow_candidate *a = left, *b = right;

	return COMPARE(a->probe, b->probe) ?: COMPARE(b->record.duration_ns, a->record.duration_ns);
}

static void keep_slowest(struct slowest *slowest, size_t limit)
{
	size_t kept = 0;

	vec_sort(&slowest->calls, by_probe_then_slowest);
	vec_for_each(call, &slowest->calls) {
		if (kept < limit || slowest->calls.items[kept - limit].probe != call->probe)
			slowest->calls.items[kept++] = *call;
	}
	slowest->calls.count = kept;
}

static int drain_list(struct slowest *slowest, const struct object *object, size_t list)
{
	uint32_t site = list % object->settings.sites, count = object->settings.slow_records;
	struct slow_record *records = mapped_item(&object->slow_records, list * count);
	__u64 *floor_ns = mapped_item(&object->slow_floors, list);

	for (uint32_t i = 0; i < count; i++) {
		struct slow_candidate call;

		if (!records[i].duration_ns)
			continue;
		call = (struct slow_candidate){ site, object->sites.items[site].probe, records[i] };
		if (vec_push(&slowest->calls, call))
			return -ENOMEM;
		records[i].duration_ns = 0;
	}
	*floor_ns = 0;
	return 0;
}

int slowest_drain(struct slowest *slowest, const struct object *object, uint32_t generation)
{
	size_t lists = (size_t)object->settings.cpus * object->settings.sites;

	if (!object->config->slowest)
		return 0;
	for (size_t i = 0; i < lists; i++) {
		if (drain_list(slowest, object, generation * lists + i))
			return -ENOMEM;
	}
	keep_slowest(slowest, object->config->slowest);
	return 0;
}

static int add_frame(struct slow_call *call, char *name)
{
	if (name && vec_push(&call->stack, name) == 0)
		return 0;
	free(name);
	return fail_nomem();
}

static int name_kernel_stack(struct stack_names *names, const struct site *site,
			     const struct slow_record *record, struct slow_call *call)
{
	uint64_t start = site->kernel ? site->kernel->address : 0;
	__u64 callers[SLOW_STACK_MAX];
	size_t count = 0;

	for (uint32_t i = 0; i < MIN(record->frames, SLOW_STACK_MAX); i++) {
		if (record->kernel[i] - start > PATCH_SITE_END)
			callers[count++] = record->kernel[i];
	}
	return stack_names_kernel(names, callers, count, record->time_ns + record->duration_ns,
				  &call->stack);
}

static int name_user_stack(struct mapped_files *files, const struct probe *probe,
			   const struct slow_record *record, struct slow_call *call)
{
	int err = mapped_files_add(files, probe->path);

	if (err)
		return err;
	err = mapped_files_add_process(files, record->pid);
	for (uint32_t i = 0; !err && i < MIN(record->frames, ARRAY_SIZE(record->user)); i++)
		err = add_frame(call, mapped_files_name_caller(files, &record->user[i]));
	return err;
}

static int add_call(struct series_table *table, struct stack_names *names,
		    struct mapped_files *files, const struct slow_candidate *candidate)
{
	const struct slow_record *record = &candidate->record;
	const struct site *site = &table->object->sites.items[candidate->site];
	const struct probe *probe = site_probe(table->object, site);
	struct series_row *row = series_table_find(table, candidate->probe, &record->group);
	struct slow_call *call;

	/* The call found no room in the kernel's table of groups, and was counted as overflow. */
	if (row && !row->series.count)
		row = series_table_find(table, candidate->probe, NULL);
	call = row ? vec_add(&row->series.slowest) : NULL;
	if (!call)
		return -ENOMEM;
	*call = (struct slow_call){ record->duration_ns, record->time_ns, record->pid, record->tid,
				    record->cpu };
	memcpy(call->comm, record->comm, COMM_SIZE - 1);
	if (probe->kind == PROBE_USER)
		return name_user_stack(files, probe, record, call);
	return name_kernel_stack(names, site, record, call);
}

int slowest_take(struct slowest *slowest, struct stack_names *names, struct series_table *table)
{
	scoped(mapped_files_clear) struct mapped_files files = { table->object->config->probes };
	char **command = table->object->config->tasks->command;
	autofree char *program = NULL;
	int err = 0;

	/* The command may have exited, and taken the list of its files with it. */
	if (!err && slowest->calls.count && command && program_find(command[0], &program) == 0)
		err = mapped_files_add(&files, program);
	for (size_t i = 0; !err && i < slowest->calls.count; i++)
		err = add_call(table, names, &files, &slowest->calls.items[i]);
	vec_free(&slowest->calls);
	return err;
}

void slowest_clear(struct slowest *slowest)
{
	vec_free(&slowest->calls);
}
