#include "util/perf/intel_pt/calls.h"

#include <string.h>
#include <sys/param.h>

/* Calls that never return would pile up. Twice the longest chain that can be asked for. */
#define MAX_OPEN 2048

int calls_enter(struct traced_calls *calls, uint64_t return_address)
{
	uint64_t mixed = (calls_path(calls) ^ return_address) * HASH_SPREAD;
	struct traced_call call = { return_address, (mixed ^ mixed >> 29) + 1 };

	if (calls->open.count == MAX_OPEN) {
		calls->open.count = MAX_OPEN / 2;
		memcpy(calls->open.items, calls->open.items + MAX_OPEN / 2,
		       MAX_OPEN / 2 * sizeof(call));
	}
	return vec_push(&calls->open, call);
}

void calls_return(struct traced_calls *calls, uint64_t address)
{
	for (size_t i = calls->open.count; i--;) {
		if (calls->open.items[i].return_address == address) {
			calls->open.count = i;
			return;
		}
	}
}

size_t calls_chain(const struct traced_calls *calls, uint64_t ip, unsigned int depth,
		   uint64_t *chain)
{
	size_t length = MIN(depth, calls->open.count + 1);

	chain[0] = ip;
	for (size_t i = 1; i < length; i++)
		chain[i] = calls->open.items[calls->open.count - i].return_address;
	return length;
}
