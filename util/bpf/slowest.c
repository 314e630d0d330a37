#include "util/bpf/slowest.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/bpf/support.h"
#include "util/symbols/kallsyms.h"
#include "util/sys/tasks.h"
#include "util/uprobe/mapped_files.h"

/* A function's call of its trampoline lies within so many bytes of its start. */
#define PATCH_SITE_END 9

int slowest_prepare(const struct latency_object *object)
{
	const struct symtab *kernel;

	vec_for_each(site, &object->sites) {
		if (site->probe->kind != PROBE_USER)
			return kallsyms_shared(&kernel);
	}
	return 0;
}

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

static int drain_site(struct slowest *slowest, const struct latency_object *object,
		      uint32_t ranking, bool reuse)
{
	autofree struct slow_record *records = calloc(object->cpus, sizeof(*records));
	autofree struct slow_ranking *rankings = calloc(object->cpus, sizeof(*rankings));
	const struct latency_bpf *skeleton = object->skeleton;
	uint32_t site = ranking % object->settings.sites;
	bool used = true;
	int err;

	if (!records || !rankings)
		return fail_nomem();
	err = support_take_element(bpf_map__fd(skeleton->maps.slow_rankings), ranking, rankings,
				   reuse ? object->cpus * sizeof(*rankings) : 0);
	/* A CPU fills its records in order, and the ranking says which of them hold a call. */
	for (uint32_t i = 0; !err && used && i < object->settings.slowest; i++) {
		err = support_take_element(bpf_map__fd(skeleton->maps.slow_records),
					   ranking * object->settings.slowest + i, records, 0);
		used = false;
		for (uint32_t cpu = 0; !err && cpu < object->cpus; cpu++) {
			struct slow_candidate call = { site, site_probe_index(object, site),
						       records[cpu] };

			if (!rankings[cpu].durations[i])
				continue;
			used = true;
			err = vec_push(&slowest->calls, call);
		}
	}
	return err;
}

int slowest_drain(struct slowest *slowest, const struct latency_object *object, uint32_t generation,
		  bool reuse)
{
	const struct latency_settings *settings = &object->settings;

	for (uint32_t site = 0; settings->slowest && site < settings->sites; site++) {
		int err = drain_site(slowest, object, generation * settings->sites + site, reuse);

		if (err)
			return err;
	}
	keep_slowest(slowest, settings->slowest);
	return 0;
}

static int add_frame(struct slow_call *call, char *name)
{
	if (name && vec_push(&call->stack, name) == 0)
		return 0;
	free(name);
	return fail_nomem();
}

/* BPF programs and trampolines are not callers. */
static bool is_probe_frame(const struct symbol *symbol)
{
	return !symbol || (symbol->module && strcmp(symbol->module, "bpf") == 0) ||
	       text_starts_with(symbol->name, "bpf_get_stack") ||
	       text_starts_with(symbol->name, "bpf_trace_run") ||
	       text_starts_with(symbol->name, "__bpf_trace_") ||
	       strstr(symbol->name, "rethook_trampoline") ||
	       strcmp(symbol->name, "return_to_handler") == 0;
}

static int name_kernel_stack(const struct site *site, const struct slow_record *record,
			     struct slow_call *call)
{
	const struct symtab *kernel;
	uint64_t start = site->kernel ? site->kernel->address : 0;
	int err = kallsyms_shared(&kernel);

	for (uint32_t i = 0; !err && i < MIN(record->frames, SLOW_STACK_MAX); i++) {
		uint64_t address = record->kernel[i];
		/* A return address can be the first byte past its function. */
		const struct symbol *symbol = symtab_find(kernel, address - 1);

		if (!is_probe_frame(symbol) && address - start > PATCH_SITE_END)
			err = add_frame(call, strdup(symbol->name));
	}
	return err;
}

static int name_user_stack(struct mapped_files *files, const struct site *site,
			   const struct slow_record *record, struct slow_call *call)
{
	int err = mapped_files_add(files, site->probe->path)
			  ?: mapped_files_add_process(files, record->pid);

	for (uint32_t i = 0; !err && i < MIN(record->frames, ARRAY_SIZE(record->user)); i++)
		err = add_frame(call, mapped_files_name(files, record->user[i].inode,
							record->user[i].offset - 1));
	return err;
}

int slowest_take(struct slowest *slowest, struct ledger *ledger)
{
	scoped(mapped_files_clear) struct mapped_files files = {};
	const struct latency_object *object = ledger->object;
	char **command = object->config->tasks->command;
	autofree char *program = NULL;
	int err = 0;

	if (slowest->calls.count && command && program_find(command[0], &program) == 0)
		err = mapped_files_add(&files, program);
	vec_for_each(candidate, &slowest->calls) {
		const struct slow_record *record = &candidate->record;
		const struct site *site = &object->sites.items[candidate->site];
		struct account *account =
			err ? NULL : ledger_find(ledger, candidate->probe, &record->group);
		struct slow_call *call = account ? vec_add(&account->series.slowest) : NULL;

		if (!call)
			return err ?: -ENOMEM;
		*call = (struct slow_call){ record->duration_ns, record->time_ns, record->pid,
					    record->tid, record->cpu };
		memcpy(call->comm, record->comm, COMM_SIZE - 1);
		err = site->probe->kind == PROBE_USER ? name_user_stack(&files, site, record, call)
						      : name_kernel_stack(site, record, call);
	}
	slowest_clear(slowest);
	return err;
}

void slowest_clear(struct slowest *slowest)
{
	vec_free(&slowest->calls);
}
