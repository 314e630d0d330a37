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

struct piece {
	uint64_t start, size;
	char *name;
	bool is_module; /* or else a BPF program */
};

struct layout {
	const char *text_symbol; /* "_text" or "_stext", or NULL if neither is listed */
	uint64_t text, text_end;
	VEC(struct piece) pieces;
};

static void layout_clear(struct layout *layout)
{
	vec_for_each(piece, &layout->pieces)
		free(piece->name);
	vec_free(&layout->pieces);
}

static int add_piece(struct layout *layout, uint64_t start, uint64_t size, const char *name,
		     bool is_module)
{
	struct piece *piece = vec_add(&layout->pieces);

	if (piece)
		*piece = (struct piece){ start, size, strdup(name), is_module };
	return piece && piece->name ? 0 : fail_nomem();
}

static int note_symbol(void *context, const struct symbol *symbol)
{
	struct layout *layout = context;

	if (symbol->module && strcmp(symbol->module, "bpf") == 0)
		return add_piece(layout, symbol->address, PROGRAM_SIZE_MAX, symbol->name, false);
	if (symbol->module || symbol->name[0] != '_')
		return 0;
	if (strcmp(symbol->name, "_etext") == 0)
		layout->text_end = symbol->address;
	/* Without CONFIG_KALLSYMS_ALL an arm64 kernel lists no _text, which lies before its code.
	 */
	if (strcmp(symbol->name, "_text") == 0)
		layout->text_symbol = "_text";
	else if (strcmp(symbol->name, "_stext") == 0 && !layout->text_symbol)
		layout->text_symbol = "_stext";
	else
		return 0;
	layout->text = symbol->address;
	return symbol->address ? 0 : kallsyms_fail_hidden();
}

static int note_module(void *context, const struct proc_module *module)
{
	return add_piece(context, module->address, module->size, module->name, true);
}

static int compare_pieces(const void *a, const void *b)
{
	return COMPARE(((const struct piece *)a)->start, ((const struct piece *)b)->start);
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

static void add_text(struct datafile *file, const struct layout *layout)
{
	char name[64];

	snprintf(name, sizeof(name), PERFDATA_KERNEL_NAME "%s", layout->text_symbol);
	add_code(file, layout->text, layout->text_end - layout->text, name, NULL);
}

static void add_module(struct datafile *file, const struct piece *piece)
{
	char name[128];

	snprintf(name, sizeof(name), "[%s]", piece->name);
	add_code(file, piece->start, piece->size, name, piece->name);
}

static void add_program(struct datafile *file, const struct piece *piece)
{
	struct record_ksymbol record = {
		.header.type = PERF_RECORD_KSYMBOL,
		.address = piece->start,
		.length = piece->size,
		.kind = PERF_RECORD_KSYMBOL_TYPE_BPF,
	};

	datafile_compose(file, &record, sizeof(record), piece->name, NULL);
}

int sideband_add_kernel(struct datafile *file)
{
	scoped(layout_clear) struct layout layout = {};
	int err = kallsyms_scan(KALLSYMS_PATH, note_symbol, &layout);

	/* If the list of modules is closed to us, the kernel's own code still gets its names. */
	if (err == -ENOMEM || (!err && proc_scan_modules(note_module, &layout) == -ENOMEM))
		return -ENOMEM;
	if (!err && (!layout.text_symbol || layout.text_end <= layout.text))
		err = fail(ENOENT, KALLSYMS_PATH " does not say where the kernel's code lies");
	if (err) {
		log_note("the kernel's samples will have no names: %s", error_message());
		return 0;
	}
	add_text(file, &layout);
	vec_sort(&layout.pieces, compare_pieces);
	vec_for_each(piece, &layout.pieces) {
		/* A module's size takes in its data too, which can lie elsewhere. */
		if (piece + 1 < layout.pieces.items + layout.pieces.count)
			piece->size = MIN(piece->size, piece[1].start - piece->start);
		if (piece->is_module)
			add_module(file, piece);
		else
			add_program(file, piece);
	}
	return 0;
}
