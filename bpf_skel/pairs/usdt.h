/* USDT probes as the events of a pair. Each location of a probe has its own arguments. */
#pragma once

#include "bpf_skel/core/uprobe.h"
#include "bpf_skel/pairs/events.h"

/* By a uprobe's cookie, less one. Its size is set for each run. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct usdt_arguments);
} usdt_locations SEC(".maps");

shared_inline __u64 usdt_register(__u64 registers, __u32 number)
{
	__u64 value = 0;

	if (number != USDT_NO_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)registers + number);
	return value;
}

/* False if the argument can't be read. */
__noinline int usdt_read(__u64 registers, const struct usdt_argument *argument, __u64 *into)
{
	__u64 sum, size, spare_bits, value = 0;

	if (!argument || !into || argument->kind == USDT_UNREADABLE)
		return false;
	size = argument->size;
	barrier_var(size);
	if (size > sizeof(value))
		return false;
	sum = argument->offset +
	      (usdt_register(registers, argument->base) >> argument->base_shift) +
	      (usdt_register(registers, argument->index) << argument->index_shift);
	if (argument->kind == USDT_VALUE)
		value = sum;
	else if (bpf_probe_read_user(&value, size, (const void *)sum))
		return false;
	spare_bits = 64 - 8 * size;
	value <<= spare_bits;
	*into = argument->is_signed ? (__u64)((__s64)value >> spare_bits) : value >> spare_bits;
	return true;
}

shared_inline void usdt_read_all(void *ctx, struct usdt_values *values)
{
	__u32 location = uprobe_cookie(ctx) - 1;
	const struct usdt_arguments *arguments = bpf_map_lookup_elem(&usdt_locations, &location);
	__u64 registers = address_of(ctx);

	values->unreadable = ~0ULL;
#pragma unroll
	for (__u64 i = 0; i < USDT_ARGUMENTS_MAX; i++) {
		if (arguments && i < loaded_constant(PAIR_ARGUMENTS))
			values->unreadable ^= (__u64)(usdt_read(registers, &arguments->items[i],
								&values->arguments[i]) &
						      1)
					      << i;
	}
}

/* A frame of its own, since the stack has no room for both the values and a missed call. */
static __noinline bool usdt_event(struct pt_regs *ctx)
{
	struct usdt_values values = {};

	if (loaded_constant(PAIR_FILLS_SOURCE))
		usdt_read_all(ctx, &values);
	return pair_event(ctx, &values, true);
}

SEC("?deferred")
int ptool_usdt(struct pt_regs *ctx)
{
	forbid_shared_stack(ctx);
	if (likely(!READ_ONCE(uprobes_ended)) && unlikely(usdt_event(ctx)))
		count_without_room();
	return 0;
}
