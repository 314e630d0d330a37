/* The calls that a thread is in, as far as the trace has shown them, for call chains. */
#pragma once

#include "util/perf/intel_pt/trace.h"

struct traced_call {
	uint64_t return_address;
	uint64_t path; /* a hash of this call and all that it is in */
};

/* Zeroed is empty. */
struct traced_calls {
	VEC(struct traced_call) open;
	const struct timeline_entry *exec; /* that began the program which made them */
};

int calls_enter(struct traced_calls *calls, uint64_t return_address);

/* Leaves the innermost call that returns to address, and those inside it; none if there is none. */
void calls_return(struct traced_calls *calls, uint64_t address);

/* Equal for equal chains. */
static inline uint64_t calls_path(const struct traced_calls *calls)
{
	return calls->open.count ? calls->open.items[calls->open.count - 1].path : 0;
}

/* Writes ip and then its callers, up to depth addresses in all. Returns how many. */
size_t calls_chain(const struct traced_calls *calls, uint64_t ip, unsigned int depth,
		   uint64_t *chain);
