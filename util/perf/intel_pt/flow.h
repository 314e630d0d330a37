/* Decodes one stream: reads its packets, and moves a walk through the code as they say. */
#pragma once

#include "util/perf/intel_pt/walk.h"

enum flow_state {
	FLOW_OFF, /* tracing is off */
	FLOW_ON, /* the walk is where the processor was */
	FLOW_INTERRUPTED, /* the same, and the next TIP gives an interrupt's target */
	FLOW_LOST, /* tracing is on, but the walk waits for an address that has code */
};

struct flow {
	struct packets packets;
	struct timing timing;
	struct trace_walk walk;
	enum flow_state state;
	enum pt_exec_mode next_mode;
	uint64_t last_ip; /* that addresses in packets are compressed against */
	enum pt_packet_type last_type;
	bool fup_is_marker; /* the next FUP only says where the packet before it happened */
	bool in_header; /* between PSB and PSBEND */
	bool overflowed; /* a FUP may say where tracing goes on */
	uint64_t seen_until; /* the TSC that the snapshot before this one reached */
	bool saw_cyc;
	bool ended;
};

/* The flow must not move afterwards, and is to be closed even if this fails. */
int flow_open(struct flow *flow, struct worker *worker, const struct stream *stream);

/* Adds the flow's totals to the worker's totals. */
void flow_close(struct flow *flow);

/* Decodes until the stream ends or another turn of a task on its CPU begins. */
int flow_run(struct flow *flow);
