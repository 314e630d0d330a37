// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/* Searches the kernel's symbols and ftrace's table in place, so that neither is printed whole. */
#include "bpf_skel/core/kernel_types.h"
#include "bpf_skel/lookup.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* ftrace's call can follow a landing pad and one more instruction. */
#define CALL_OFFSET_MAX 8
#define PAGES_MAX 65536
#define PAGE_RECORDS_BITS 20

struct ksym_context {
	struct bpf_iter_meta *meta;
	struct kallsym_iter *symbol;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head___lookup {
	struct list_head___lookup *next;
};

struct mod_kallsyms {
	char *strtab;
	char *typetab;
};

struct module___lookup {
	struct list_head___lookup list;
	struct mod_kallsyms core_kallsyms;
};

#pragma clang attribute pop

char symbol_name[LOOKUP_LINE_SIZE];
__u64 symbol_address;

/* It fails for a user from whom the kernel hides its addresses. */
SEC("syscall")
int find_symbol(void *ctx)
{
	__u64 address = 0;
	long err = bpf_kallsyms_lookup_name(symbol_name, sizeof(symbol_name), 0, &address);

	symbol_address = address;
	return (int)err;
}

char window[LOOKUP_WINDOW_SIZE];

SEC("raw_tp")
int BPF_PROG(fill_window, const void *address, __u64 size)
{
	return size > sizeof(window) || bpf_probe_read_kernel(window, size, address);
}

struct module_names module_names;

/* Sets module_names for the module that has this node in the list of modules. */
SEC("raw_tp")
int BPF_PROG(find_names, char *node)
{
	struct module___lookup *module = NULL;

	module = (void *)(node - bpf_core_field_offset(module->list));
	module_names.start = (__u64)BPF_CORE_READ(module, core_kallsyms.strtab);
	module_names.end = (__u64)BPF_CORE_READ(module, core_kallsyms.typetab);
	module_names.next = (__u64)BPF_CORE_READ(module, list.next);
	return 0;
}

const volatile __u32 wanted_count;
const volatile struct name_start wanted[LOOKUP_NAMES_MAX];

/* An iterator, which prints "ADDRESS NAME" for each symbol that starts like a wanted name. */
SEC("deferred")
int print_candidates(struct ksym_context *ctx)
{
	struct kallsym_iter *symbol = ctx->symbol;
	const struct name_start *starts = (const struct name_start *)wanted;
	const __u64 *name;

	if (!symbol)
		return 0;
	/* Hidden from the compiler, which would take the names for zeros. */
	barrier_var(starts);
	/* The same, or libbpf would take this for a misread field. */
	name = (const __u64 *)symbol->name;
	barrier_var(name);
	if (name_starts_like_any(*name, starts, wanted_count))
		BPF_SEQ_PRINTF(ctx->meta->seq, "%lx %s\n", symbol->value, symbol->name);
	return 0;
}

__u64 table_address; /* of ftrace_pages_start */
__u64 function_address;
char line[LOOKUP_LINE_SIZE];
__u32 line_number;

static struct ftrace_page *page;
static __u32 records_below; /* function_address, in that page */

/* The address of the call that a record describes; past the last record, the highest there is. */
static __u64 call_of(__u32 record)
{
	char *records = (char *)BPF_CORE_READ(page, records);
	__u64 offset = (__u64)record * bpf_core_type_size(struct dyn_ftrace);

	if (record >= (__u32)BPF_CORE_READ(page, index))
		return ~0ULL;
	return BPF_CORE_READ((struct dyn_ftrace *)(records + offset), ip);
}

static long bisect(__u32 round, void *unused)
{
	__u32 step = 1 << (PAGE_RECORDS_BITS - 1 - round);

	if (call_of(records_below + step - 1) < function_address)
		records_below += step;
	return 0;
}

/* A page's records are sorted by address. The pages are not. */
static long search_page(__u32 index, void *unused)
{
	__u64 call;

	records_below = 0;
	bpf_loop(PAGE_RECORDS_BITS, bisect, NULL, 0);
	call = call_of(records_below);
	if (call - function_address <= CALL_OFFSET_MAX) {
		BPF_SNPRINTF(line, sizeof(line), "%pS", call);
		line_number += records_below + 1;
		return 1;
	}
	line_number += BPF_CORE_READ(page, index);
	page = BPF_CORE_READ(page, next);
	return !page;
}

/*
 * Sets line to "NAME+OFFSET/SIZE [MODULE]", and line_number to the function's place in
 * available_filter_functions. line is "" if it has none.
 */
SEC("raw_tp")
int find_line(void *ctx)
{
	*line = '\0';
	line_number = 0;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (!bpf_probe_read_kernel(&page, sizeof(void *), (void *)table_address))
		bpf_loop(PAGES_MAX, search_page, NULL, 0);
	return 0;
}
