#include "util/bpf/lookup/symbol_tables.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/macros.h"
#include "util/bpf/load/support.h"
#include "util/symbols/packed_names.h"

/* Past these, what was read is not the table or the list that it was taken for. */
#define TABLE_SIZE_MAX (UINT64_C(256) << 20)
#define MODULES_MAX 65536

struct scan {
	const struct lookup_bpf *programs;
	const struct name_start *wanted;
	size_t wanted_count;
	symbol_visitor *visit;
	void *context;
};

uint64_t symbol_tables_address(const struct lookup_bpf *programs, const char *name)
{
	snprintf(programs->bss->symbol_name, sizeof(programs->bss->symbol_name), "%s", name);
	if (support_run(programs->progs.find_symbol, NULL, 0))
		return 0;
	return programs->bss->symbol_address;
}

/* It lasts until the next call. NULL if the memory can't be read. */
static const void *read_window(const struct lookup_bpf *programs, uint64_t address, size_t size)
{
	const uint64_t arguments[] = { address, size };

	if (support_run(programs->progs.fill_window, arguments, ARRAY_SIZE(arguments)))
		return NULL;
	return programs->bss->window;
}

static bool read_memory(const struct lookup_bpf *programs, uint64_t address, void *into,
			size_t size)
{
	for (size_t done = 0; done < size; done += LOOKUP_WINDOW_SIZE) {
		size_t part = MIN(size - done, LOOKUP_WINDOW_SIZE);
		const void *window = read_window(programs, address + done, part);

		if (!window)
			return false;
		memcpy((char *)into + done, window, part);
	}
	return true;
}

/* A malloc'ed copy of the kernel's memory up to end, followed by a word of zeros; or NULL. */
static char *copy_table(const struct lookup_bpf *programs, uint64_t start, uint64_t end)
{
	uint64_t size = end - start;
	autofree char *copy =
		start && size <= TABLE_SIZE_MAX ? calloc(size + sizeof(uint64_t), 1) : NULL;

	return copy && read_memory(programs, start, copy, size) ? take_ptr(copy) : NULL;
}

struct names_source {
	const struct lookup_bpf *programs;
	uint64_t address;
};

static const uint8_t *read_names(const void *context, size_t offset, size_t size)
{
	const struct names_source *source = context;

	return read_window(source->programs, source->address + offset, size);
}

static int scan_kernel(const struct scan *scan)
{
	const struct lookup_bpf *programs = scan->programs;
	uint64_t count_at = symbol_tables_address(programs, "kallsyms_num_syms");
	uint64_t names_at = symbol_tables_address(programs, "kallsyms_names");
	uint64_t names_end = symbol_tables_address(programs, "kallsyms_markers");
	uint64_t tokens_at = symbol_tables_address(programs, "kallsyms_token_table");
	uint64_t offsets_at = symbol_tables_address(programs, "kallsyms_token_index");
	const struct names_source source = { programs, names_at };
	autofree char *tokens = copy_table(programs, tokens_at, offsets_at);
	struct packed_names packed = { .read_names = read_names,
				       .source = &source,
				       .piece_size = LOOKUP_WINDOW_SIZE,
				       .names_size = names_end - names_at,
				       .tokens = tokens,
				       .tokens_size = offsets_at - tokens_at };

	if (!names_at || packed.names_size > TABLE_SIZE_MAX || !tokens ||
	    !read_memory(programs, count_at, &packed.count, sizeof(packed.count)) ||
	    !read_memory(programs, offsets_at, packed.token_offsets, sizeof(packed.token_offsets)))
		return -EINVAL;
	return packed_names_scan(&packed, scan->wanted, scan->wanted_count, scan->visit,
				 scan->context);
}

static int scan_module(const struct scan *scan, const struct module_names *module)
{
	autofree char *names = copy_table(scan->programs, module->start, module->end);
	int err = 0;

	if (!names)
		return -EINVAL;
	for (const char *name = names; !err && name < names + (module->end - module->start);
	     name += strlen(name) + 1) {
		uint64_t start;

		memcpy(&start, name, sizeof(start));
		if (name_starts_like_any(start, scan->wanted, scan->wanted_count))
			err = scan->visit(scan->context, &(struct symbol){ .name = name });
	}
	return err;
}

static int scan_modules(const struct scan *scan)
{
	const struct lookup_bpf *programs = scan->programs;
	uint64_t head = symbol_tables_address(programs, "modules"), node;
	int err = 0;

	if (!read_memory(programs, head, &node, sizeof(node)))
		return -EINVAL;
	for (size_t i = 0; !err && node != head; i++) {
		if (i == MODULES_MAX || support_run(programs->progs.find_names, &node, 1))
			return -EINVAL;
		node = programs->bss->module_names.next;
		err = scan_module(scan, &programs->bss->module_names);
	}
	return err;
}

int symbol_tables_scan(const struct lookup_bpf *programs, const struct name_start *wanted,
		       size_t wanted_count, symbol_visitor *visit, void *context)
{
	const struct scan scan = { programs, wanted, wanted_count, visit, context };
	int err = scan_kernel(&scan);

	if (err)
		return err;
	return scan_modules(&scan);
}
