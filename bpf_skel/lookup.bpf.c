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

const volatile __u32 wanted_count;
const volatile struct name_start wanted[LOOKUP_NAMES_MAX];
bool addresses_shown; /* to this user, in /proc/kallsyms */

/* Prints "ADDRESS NAME" for each symbol that starts like a wanted name. */
SEC("iter/ksym")
int print_candidates(struct ksym_context *ctx)
{
	struct kallsym_iter *symbol = ctx->symbol;
	const __u64 *name;
	__u64 start;

	if (!symbol)
		return 0;
	/* Hidden from the compiler, or libbpf would take this for a misread field. */
	name = (const __u64 *)symbol->name;
	barrier_var(name);
	start = *name;
	for (__u32 i = 0; i < LOOKUP_NAMES_MAX && i < wanted_count; i++) {
		if ((start & wanted[i].mask) != wanted[i].bytes)
			continue;
		addresses_shown = symbol->show_value;
		BPF_SEQ_PRINTF(ctx->meta->seq, "%lx %s\n", symbol->value, symbol->name);
		break;
	}
	return 0;
}

__u64 table_address; /* of ftrace_pages_start */
__u64 function_address;
char line[LOOKUP_LINE_SIZE];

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
	if (call - function_address <= CALL_OFFSET_MAX)
		BPF_SNPRINTF(line, sizeof(line), "%ps", call);
	page = BPF_CORE_READ(page, next);
	return *line || !page;
}

/* Sets line to the function's line in available_filter_functions; to "" if it has none. */
SEC("raw_tp")
int find_line(void *ctx)
{
	*line = '\0';
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (!bpf_probe_read_kernel(&page, sizeof(void *), (void *)table_address))
		bpf_loop(PAGES_MAX, search_page, NULL, 0);
	return 0;
}
