/* The libFuzzer target for binaries: any bytes as an ELF file, through each of its readers. */
#include <sys/param.h>

#include "tests/fuzz/input.h"
#include "util/symbols/elf_dwarf.h"
#include "util/symbols/elf_go.h"
#include "util/symbols/elf_link.h"
#include "util/symbols/elf_unwind.h"
#include "util/symbols/elf_usdt.h"
#include "util/symbols/symtab.h"
#include "util/symbols/unwind.h"

#define SYMBOLS_VISITED 32
#define STACK_WORDS 16
#define STACK_ADDRESS 0x7000

static bool locate(void *file, struct unwind_frame *frame)
{
	frame->file = file;
	return elf_file_offset_of(file, frame->address, &frame->offset);
}

/* Each word of the stack returns to the same code. */
static void unwind_from(struct elf_file *file, uint64_t address)
{
	uint64_t stack[STACK_WORDS];
	struct unwind_thread thread = {
		.machine = EM_X86_64, .pc = address, .stack = stack, .stack_size = sizeof(stack)
	};
	struct unwind_frame frames[UNWIND_FRAMES_MAX];

	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = address + 1;
	unwind_set_register(&thread, UNWIND_X86_SP, STACK_ADDRESS);
	unwind_set_register(&thread, UNWIND_X86_BP, STACK_ADDRESS);
	unwind(&thread, locate, file, frames);
}

static void visit_symbol(struct elf_file *file, const struct symbol *symbol)
{
	uint64_t middle = symbol->address + symbol->size / 2, offset;
	const char *inlined[INLINES_MAX];

	free(frame_name(symbol->name));
	elf_file_exports_version(file, symbol->name, symbol->address, "V1");
	unwind_from(file, middle);
	if (!elf_file_offset_of(file, middle, &offset))
		return;
	elf_file_symbol_at(file, offset);
	elf_inlines_at(file, offset, inlined);
}

static void read_tables(const struct elf_file *file)
{
	autovec unwind_entries entries = {};
	autovec go_functions functions = {};
	struct map probes = {};

	elf_read_unwind_entries(file, &entries);
	elf_read_go_functions(file, &functions);
	elf_read_semaphore_probes(file, &probes);
	map_clear(&probes, NULL);
	elf_is_static(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	guarded(elf_file_close) struct elf_file *file = NULL;
	const struct symtab *table;

	if (elf_file_from_memory("input", data, size, &file))
		return 0;
	read_tables(file);
	table = elf_file_symbols(file);
	for (size_t i = 0; table && i < MIN(table->symbols.count, SYMBOLS_VISITED); i++)
		visit_symbol(file, &table->symbols.items[i]);
	return 0;
}
