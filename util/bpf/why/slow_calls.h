/* Keeps the places of the calls that --slowest or --slower may show, until they ask for them. */
#pragma once

#include "util/bpf/object/config.h"
#include "util/bpf/why/visits.h"

struct kept_call {
	uint32_t site;
	uint64_t start_ns;
	uint64_t duration_ns;
	struct call_why why;
};

typedef VEC(struct kept_call) kept_call_list;
typedef VEC(kept_call_list) lists_by_site;

/* Zeroed but for the config, it is empty. */
struct why_slow_calls {
	const struct latency_config *config;
	lists_by_site slowest[GENERATIONS];
	kept_call_list latest; /* past --slower, in a circle */
	size_t latest_seen;
};

/* task has the visits of the call, which has just ended. */
int why_slow_calls_offer(struct why_slow_calls *calls, const struct call_record *call,
			 const struct task_visits *task);

/* Gives why the call's places, if it had any. Its account stays as it is. */
int why_slow_calls_find(const struct why_slow_calls *calls, uint32_t site, uint64_t start_ns,
			struct call_why *why);

/* Those of the other generation have not been asked for yet, and stay. */
void why_slow_calls_drop_slowest(struct why_slow_calls *calls, uint32_t generation);
void why_slow_calls_clear(struct why_slow_calls *calls);
