/* The part of the sideband that says where the kernel's code lies. */
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/perf/sampling/sideband.h"
#include "util/symbols/kallsyms.h"
#include "util/sys/proc.h"

/* kallsyms gives no sizes, so a BPF program reaches to the next piece of code, or this far. */
#define PROGRAM_SIZE_MAX (64 * 1024)

struct code_range {
	uint64_t start, size;
	char *name;
	bool is_module; /* or else a BPF program */
};

struct kernel_code {
	const char *text_symbol; /* "_text" or "_stext", or NULL if neither is listed */
	uint64_t text, text_end;
	VEC(struct code_range) ranges;
};

static void kernel_code_clear(struct kernel_code *code)
{
	vec_for_each(range, &code->ranges)
		free(range->name);
	vec_free(&code->ranges);
}

static int add_range(struct kernel_code *code, uint64_t start, uint64_t size, const char *name,
		     bool is_module)
{
	struct code_range *range = vec_add(&code->ranges);

	if (!range)
		return -ENOMEM;
	*range = (struct code_range){ start, size, strdup(name), is_module };
	if (!range->name)
		return fail_nomem();
	return 0;
}

static int note_symbol(void *context, const struct symbol *symbol)
{
	struct kernel_code *code = context;

	if (symbol->module && strcmp(symbol->module, "bpf") == 0)
		return add_range(code, symbol->address, PROGRAM_SIZE_MAX, symbol->name, false);
	if (symbol->module || symbol->name[0] != '_')
		return 0;
	if (strcmp(symbol->name, "_etext") == 0)
		code->text_end = symbol->address;
	/* Without CONFIG_KALLSYMS_ALL, an arm64 kernel lists _stext but no _text. */
	if (strcmp(symbol->name, "_text") == 0)
		code->text_symbol = "_text";
	else if (strcmp(symbol->name, "_stext") == 0 && !code->text_symbol)
		code->text_symbol = "_stext";
	else
		return 0;
	if (!symbol->address)
		return kallsyms_fail_hidden();
	code->text = symbol->address;
	return 0;
}

static int note_module(void *context, const struct proc_module *module)
{
	return add_range(context, module->address, module->size, module->name, true);
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct code_range *)a)->start,
		       ((const struct code_range *)b)->start);
}

/* module is NULL for the kernel itself, whose offset is the address of the symbol in its name. */
static void add_code(struct datafile *file, uint64_t start, uint64_t size, const char *name,
		     const char *module)
{
	struct record_mmap2 record = {
		.header.misc = PERF_RECORD_MISC_KERNEL,
		.pid = -1,
		.start = start,
		.length = size,
		.pgoff = module ? 0 : start,
		.prot = PROT_READ | PROT_EXEC,
	};
	struct build_id id;

	if (build_id_of_kernel(module, &id))
		id.size = 0;
	sideband_add_mapping(file, &record, name, &id);
}

static void add_text(struct datafile *file, const struct kernel_code *code)
{
	char name[64];

	snprintf(name, sizeof(name), PERFDATA_KERNEL_NAME "%s", code->text_symbol);
	add_code(file, code->text, code->text_end - code->text, name, NULL);
}

static void add_module(struct datafile *file, const struct code_range *range)
{
	char name[128];

	snprintf(name, sizeof(name), "[%s]", range->name);
	add_code(file, range->start, range->size, name, range->name);
}

static void add_program(struct datafile *file, const struct code_range *range)
{
	struct record_ksymbol record = {
		.header.type = PERF_RECORD_KSYMBOL,
		.address = range->start,
		.length = range->size,
		.kind = PERF_RECORD_KSYMBOL_TYPE_BPF,
	};

	datafile_compose(file, &record, sizeof(record), range->name, NULL);
}

int sideband_add_kernel(struct datafile *file)
{
	scoped(kernel_code_clear) struct kernel_code code = {};
	int err = kallsyms_scan(KALLSYMS_PATH, note_symbol, &code);

	/* If the list of modules is closed to us, the kernel's own code still gets its names. */
	if (err == -ENOMEM || (!err && proc_scan_modules(note_module, &code) == -ENOMEM))
		return -ENOMEM;
	if (!err && (!code.text_symbol || code.text_end <= code.text))
		err = fail(ENOENT, KALLSYMS_PATH " does not say where the kernel's code lies");
	if (err) {
		log_note("the kernel's samples will have no names: %s", error_message());
		return 0;
	}
	add_text(file, &code);
	vec_sort(&code.ranges, compare_ranges);
	vec_for_each(range, &code.ranges) {
		/* A module's size takes in its data too, which can lie elsewhere. */
		if (range + 1 < code.ranges.items + code.ranges.count)
			range->size = MIN(range->size, range[1].start - range->start);
		if (range->is_module)
			add_module(file, range);
		else
			add_program(file, range);
	}
	return 0;
}
