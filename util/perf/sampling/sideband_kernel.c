/* The part of the sideband that says where the kernel's code lies. */
#include <elf.h>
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
	struct kernel_sideband *kernel;
	struct mapped_module *module; /* of the last symbol; or NULL */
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

static struct mapped_module *find_module(const struct kernel_sideband *kernel, const char *name)
{
	vec_for_each(module, &kernel->modules) {
		if (strcmp(module->name, name) == 0)
			return module;
	}
	return NULL;
}

static int note_module_symbol(struct kernel_code *code, const struct symbol *symbol)
{
	struct mapped_module *module = code->module;
	struct symbol kept = *symbol;

	if (!module || strcmp(module->name, symbol->module) != 0)
		module = code->module = find_module(code->kernel, symbol->module);
	/* "$x" and the like mark code and data on Arm. */
	if (!module || module->mapped || symbol->type != STT_FUNC || symbol->name[0] == '$' ||
	    symbol->address - module->address >= module->size)
		return 0;
	kept.address -= module->address;
	kept.module = NULL;
	kept.name = symtab_keep(module->symbols, symbol->name, strlen(symbol->name));
	return kept.name ? symtab_add(module->symbols, &kept) : -ENOMEM;
}

static int note_symbol(void *context, const struct symbol *symbol)
{
	struct kernel_code *code = context;

	if (symbol->module && strcmp(symbol->module, "bpf") == 0)
		return add_range(code, symbol->address, PROGRAM_SIZE_MAX, symbol->name, false);
	if (symbol->module)
		return note_module_symbol(code, symbol);
	if (symbol->name[0] != '_')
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

static int note_module(void *context, const struct proc_module *listed)
{
	struct kernel_code *code = context;

	if (!find_module(code->kernel, listed->name)) {
		struct mapped_module *module = vec_add(&code->kernel->modules);

		if (!module)
			return -ENOMEM;
		snprintf(module->name, sizeof(module->name), "%s", listed->name);
		module->address = listed->address;
		module->size = listed->size;
		if (build_id_of_kernel(listed->name, &module->id))
			module->id.size = 0;
		module->symbols = symtab_create();
		if (!module->symbols)
			return -ENOMEM;
	}
	return add_range(code, listed->address, listed->size, listed->name, true);
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct code_range *)a)->start,
		       ((const struct code_range *)b)->start);
}

static int find_code(struct kernel_code *code)
{
	int err;

	/* If the list of modules is closed to us, the kernel's own code still gets its names. */
	if (proc_scan_modules(note_module, code) == -ENOMEM)
		return -ENOMEM;
	err = kallsyms_scan(KALLSYMS_PATH, note_symbol, code);
	if (err)
		return err;
	if (!code->text_symbol || code->text_end <= code->text)
		return fail(ENOENT, KALLSYMS_PATH " does not say where the kernel's code lies");
	vec_sort(&code->ranges, compare_ranges);
	/* A module's size takes in its data too, which can lie elsewhere. */
	for (size_t i = 1; i < code->ranges.count; i++) {
		struct code_range *range = &code->ranges.items[i - 1];

		range->size = MIN(range->size, range[1].start - range->start);
	}
	return 0;
}

static struct record_mmap2 kernel_mapping(uint64_t start, uint64_t size)
{
	return (struct record_mmap2){
		.header.misc = PERF_RECORD_MISC_KERNEL,
		.pid = -1,
		.start = start,
		.length = size,
		.prot = PROT_READ | PROT_EXEC,
	};
}

static void add_text(struct datafile *file, const struct kernel_code *code)
{
	struct record_mmap2 record = kernel_mapping(code->text, code->text_end - code->text);
	struct build_id id;
	char name[64];

	/* The offset is the address of the symbol in the name. */
	record.pgoff = code->text;
	snprintf(name, sizeof(name), PERFDATA_KERNEL_NAME "%s", code->text_symbol);
	if (build_id_of_kernel(NULL, &id))
		id.size = 0;
	sideband_add_mapping(file, &record, name, &id, 0);
}

static int store_symbols(struct datafile *file, struct mapped_module *module)
{
	if (!module->symbols)
		return 0;
	return datafile_add_module(file, module->name, &module->id, take_ptr(module->symbols));
}

static int add_module(struct kernel_sideband *kernel, const struct code_range *range, uint64_t time)
{
	struct mapped_module *module = find_module(kernel, range->name);
	struct record_mmap2 record = kernel_mapping(range->start, range->size);
	char name[MODULE_NAME_SIZE + 2];

	if (!module || module->mapped)
		return 0;
	module->mapped = true;
	snprintf(name, sizeof(name), "[%s]", module->name);
	sideband_add_mapping(kernel->file, &record, name, &module->id, time);
	return time ? store_symbols(kernel->file, module) : 0;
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

int sideband_add_kernel(struct kernel_sideband *kernel)
{
	scoped(kernel_code_clear) struct kernel_code code = { kernel };
	int err = find_code(&code);

	if (err == -ENOMEM)
		return err;
	if (err) {
		log_note("the kernel's samples will have no names: %s", error_message());
		return 0;
	}
	kernel->has_names = true;
	add_text(kernel->file, &code);
	vec_for_each(range, &code.ranges) {
		if (!range->is_module)
			add_program(kernel->file, range);
		else if (add_module(kernel, range, 0))
			return -ENOMEM;
	}
	return 0;
}

int sideband_add_new_modules(struct kernel_sideband *kernel, uint64_t time)
{
	scoped(kernel_code_clear) struct kernel_code code = { kernel };
	int err;

	if (!kernel->has_names)
		return 0;
	err = find_code(&code);
	if (err == -ENOMEM)
		return err;
	if (err) {
		log_note("a new module's samples will have no names: %s", error_message());
		return 0;
	}
	vec_for_each(range, &code.ranges) {
		if (range->is_module && add_module(kernel, range, time))
			return -ENOMEM;
	}
	return 0;
}

/* perf.data has no record of an unmapping, but perf drops whatever mapping this one lies in. */
int sideband_remove_module(struct kernel_sideband *kernel, const char *name, uint64_t time)
{
	struct mapped_module *module = kernel->has_names ? find_module(kernel, name) : NULL;
	struct record_ksymbol record = { .header.type = PERF_RECORD_KSYMBOL,
					 .length = 1,
					 .flags = PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER };
	int err;

	if (!module)
		return 0;
	record.address = module->address;
	datafile_compose(kernel->file, &record, sizeof(record), name,
			 &(struct record_trailer){ .time = time });
	err = store_symbols(kernel->file, module);
	*module = kernel->modules.items[--kernel->modules.count];
	return err;
}

void kernel_sideband_clear(struct kernel_sideband *kernel)
{
	vec_for_each(module, &kernel->modules)
		symtab_destroy(module->symbols);
	vec_free(&kernel->modules);
}
