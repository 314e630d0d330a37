#include "util/perf/intel_pt/flow.h"

static struct intel_pt_totals *totals_of(struct flow *flow)
{
	return &flow->walk.context.worker->totals;
}

int flow_open(struct flow *flow, struct worker *worker, const struct stream *stream)
{
	const struct intel_pt *pt = worker->decoding->pt;
	int err;

	*flow = (struct flow){ .next_mode = ptem_64bit, .walk.mode = ptem_64bit };
	sampler_init(&flow->walk.sampler, &pt->options, &pt->config);
	context_init(&flow->walk.context, worker, stream, &flow->timing);
	flow->timing.config = &pt->config;
	flow->timing.calibrates = flow->walk.sampler.by_time;
	err = packets_open(&flow->packets, stream, pt->fd, &worker->decoding->progress);
	if (err)
		return err;
	return packets_seek_psb(&flow->packets, &worker->totals.skipped_bytes);
}

void flow_close(struct flow *flow)
{
	struct worker *worker = flow->walk.context.worker;

	worker->totals.instructions += flow->walk.sampler.instructions;
	worker->totals.cycles += flow->walk.sampler.counted_cycles;
	worker->sampled_cycles += flow->walk.sampler.sampled_cycles;
	worker->saw_cyc |= flow->saw_cyc;
	packets_close(&flow->packets);
}

/* False if the packet has no address. */
static bool expand_address(const struct pt_packet_ip *packet, uint64_t *last_ip)
{
	static const unsigned int bits[] = {
		[pt_ipc_update_16] = 16,
		[pt_ipc_update_32] = 32,
		[pt_ipc_update_48] = 48,
	};

	if (packet->ipc == pt_ipc_suppressed)
		return false;
	if (packet->ipc == pt_ipc_full)
		*last_ip = packet->ip;
	else if (packet->ipc == pt_ipc_sext_48)
		*last_ip = (uint64_t)((int64_t)(packet->ip << 16) >> 16);
	else
		*last_ip = *last_ip >> bits[packet->ipc] << bits[packet->ipc] | packet->ip;
	return true;
}

static bool is_following(const struct flow *flow)
{
	return flow->state == FLOW_ON || flow->state == FLOW_INTERRUPTED;
}

static void count_cycles(struct flow *flow, uint64_t cycles)
{
	if (is_following(flow))
		flow->walk.sampler.counted_cycles += cycles;
	else if (flow->state == FLOW_LOST)
		totals_of(flow)->skipped_cycles += cycles;
	flow->walk.sampler.dated = true;
	flow->saw_cyc = true;
}

/* Applies a packet that is about time. False if it is another. */
static bool keep_time(struct flow *flow, const struct pt_packet *packet)
{
	struct sampler *sampler = &flow->walk.sampler;

	switch (packet->type) {
	case ppt_cyc:
		count_cycles(flow, packet->payload.cyc.value);
		break;
	case ppt_cbr:
		if (packet->payload.cbr.ratio != flow->timing.core_ratio && !flow->in_header)
			sampler_settle(sampler);
		break;
	case ppt_mtc:
	case ppt_tsc:
	case ppt_tma:
		break;
	default:
		return false;
	}
	if (timing_apply(&flow->timing, packet, flow->last_type == ppt_cyc, &flow->packets))
		sampler->tick = flow->timing.now;
	return true;
}

/* The next packet that is not about time. */
static int next_packet(struct flow *flow, struct pt_packet *packet)
{
	for (;;) {
		uint64_t offset = packets_offset(&flow->packets);
		int status = packets_next(&flow->packets, packet);

		if (status)
			return status;
		if (flow->state == FLOW_LOST)
			totals_of(flow)->skipped_bytes += packets_offset(&flow->packets) - offset;
		/* A threshold may hold a CYC back, so one dates only the very next packet. */
		if (flow->timing.config->has_cycle_threshold && flow->last_type != ppt_cyc)
			flow->walk.sampler.dated = false;

		bool about_time = keep_time(flow, packet);

		flow->last_type = packet->type;
		if (!about_time)
			return packet->type == ppt_ovf ? DECODE_OVERFLOW : 0;
	}
}

/* The kernel returns to the same calls as before. Other skipped code may not. */
static void skip_code_at(struct flow *flow, uint64_t address)
{
	if (!is_kernel_address(address))
		walk_forget(&flow->walk);
}

/* Tracing goes on at the last address. */
static int begin(struct flow *flow)
{
	struct context *context = &flow->walk.context;
	int32_t tid = context->tid;
	int err = context_update(context);

	if (!err && flow->state == FLOW_LOST) {
		if (context->tid != tid)
			flow->walk.return_count = 0;
		err = context_find(context, flow->last_ip);
		if (!context_has_code(context, flow->last_ip)) {
			skip_code_at(flow, flow->last_ip);
			return err;
		}
	}
	flow->state = FLOW_ON;
	flow->overflowed = false;
	flow->walk.ip = flow->last_ip;
	flow->walk.mode = flow->next_mode;
	sampler_settle(&flow->walk.sampler);
	return err;
}

static void stop(struct flow *flow)
{
	flow->state = FLOW_OFF;
	flow->walk.sampler.running = false;
	sampler_settle(&flow->walk.sampler);
}

static void on_mode(struct flow *flow, const struct pt_packet_mode *mode)
{
	if (mode->leaf == pt_mol_exec)
		flow->next_mode = pt_get_exec_mode(&mode->bits.exec) ?: ptem_64bit;
	flow->fup_is_marker = mode->leaf == pt_mol_exec || !mode->bits.tsx.abrt;
}

static int take_target(struct flow *flow, const struct pt_packet *tip, bool settles)
{
	struct trace_walk *walk = &flow->walk;
	bool is_far = walk->block->end == END_FAR;

	if (!expand_address(&tip->payload.ip, &flow->last_ip))
		return DECODE_MISPLACED_PACKET;

	int status = walk_take_target(walk, flow->last_ip, settles);

	walk->mode = flow->next_mode;
	if (status || !is_far)
		return status;
	return context_update(&walk->context);
}

/* The processor may hold a TIP back until the TNT packet that it falls into is full. */
static int take_deferred_target(struct flow *flow, bool settles)
{
	struct pt_packet packet;
	int status = next_packet(flow, &packet);

	if (!status && packet.type == ppt_mode && packet.payload.mode.leaf == pt_mol_exec) {
		on_mode(flow, &packet.payload.mode);
		status = next_packet(flow, &packet);
	}
	if (status)
		return status;
	if (packet.type != ppt_tip)
		return DECODE_MISMATCH;
	return take_target(flow, &packet, settles);
}

static int on_tnt(struct flow *flow, const struct pt_packet_tnt *tnt)
{
	struct trace_walk *walk = &flow->walk;
	bool compresses = flow->timing.config->compresses_returns;
	int status = 0;

	if (flow->in_header)
		return DECODE_MISPLACED_PACKET;
	if (flow->state == FLOW_LOST)
		return 0;
	if (flow->state != FLOW_ON)
		return DECODE_MISPLACED_PACKET;
	for (unsigned int left = tnt->bit_size; left && !status;) {
		status = walk_to_branch(walk);
		if (status)
			break;
		if (walk->block->end == END_CONDITIONAL ||
		    (walk->block->end == END_RETURN && compresses))
			status = walk_take_bit(walk, tnt->payload >> --left & 1);
		else
			status = take_deferred_target(flow, left < tnt->bit_size);
	}
	return status;
}

static int on_tip(struct flow *flow, const struct pt_packet *tip)
{
	int status;

	if (flow->in_header)
		return DECODE_MISPLACED_PACKET;
	if (!expand_address(&tip->payload.ip, &flow->last_ip))
		return flow->state == FLOW_LOST ? 0 : DECODE_MISPLACED_PACKET;
	if (flow->state == FLOW_OFF)
		return DECODE_MISPLACED_PACKET;
	if (flow->state != FLOW_ON)
		return begin(flow);
	status = walk_to_branch(&flow->walk);
	if (status)
		return status;
	return take_target(flow, tip, true);
}

static int on_enable(struct flow *flow, const struct pt_packet_ip *packet)
{
	if (!expand_address(packet, &flow->last_ip))
		return 0;
	return begin(flow);
}

static int on_disable(struct flow *flow, const struct pt_packet_ip *packet)
{
	struct trace_walk *walk = &flow->walk;
	bool has_address = expand_address(packet, &flow->last_ip);
	int status;

	if (flow->state == FLOW_ON) {
		if (has_address)
			status = walk_to_exit(walk, flow->last_ip);
		else
			status = walk_to_branch(walk);
		if (status)
			return status;
		status = walk_leave(walk);
		if (status)
			return status;
	}
	stop(flow);
	return 0;
}

static int on_fup(struct flow *flow, const struct pt_packet_ip *packet, bool is_marker)
{
	if (!expand_address(packet, &flow->last_ip))
		return 0;
	if (flow->in_header && is_following(flow))
		return 0;
	if (flow->in_header || flow->overflowed)
		return begin(flow);
	if (flow->state == FLOW_INTERRUPTED)
		return DECODE_MISPLACED_PACKET;
	if (flow->state != FLOW_ON)
		return 0;

	int status = walk_to_address(&flow->walk, flow->last_ip);

	if (status)
		return status;
	sampler_note_time(&flow->walk.sampler);
	if (is_marker)
		sampler_settle(&flow->walk.sampler);
	else
		flow->state = FLOW_INTERRUPTED;
	return 0;
}

/* What the packets between a PSB and its PSBEND will say. */
struct header {
	bool has_address;
	uint64_t address;
	uint64_t tsc;
};

static struct header peek_header(struct packets *packets)
{
	struct header header = {};
	struct pt_packet packet;

	packets_peek_begin(packets);
	while (packets_peek(packets, &packet) && packet.type != ppt_psbend &&
	       packet.type != ppt_psb && packet.type != ppt_ovf) {
		if (packet.type == ppt_fup)
			header.has_address = expand_address(&packet.payload.ip, &header.address);
		else if (packet.type == ppt_tsc)
			header.tsc =
				timing_full_tsc(packet.payload.tsc.tsc, packets->reference_tsc);
	}
	return header;
}

static int on_psb(struct flow *flow)
{
	struct header header = peek_header(&flow->packets);
	uint64_t repeated = 0;

	if (header.tsc && header.tsc <= flow->seen_until)
		return packets_seek_psb(&flow->packets, &repeated);
	flow->seen_until = 0;
	flow->last_ip = 0;
	flow->in_header = true;
	if (!header.has_address) {
		stop(flow);
		return 0;
	}
	if (flow->state == FLOW_INTERRUPTED)
		return DECODE_MISPLACED_PACKET;
	if (flow->state != FLOW_ON)
		return 0;
	return walk_to_address(&flow->walk, header.address);
}

static int on_psbend(struct flow *flow)
{
	flow->in_header = false;
	flow->walk.mode = flow->next_mode;
	sampler_settle(&flow->walk.sampler);
	if (flow->state != FLOW_ON)
		return 0;
	return context_update(&flow->walk.context);
}

/* For a packet that tells of a PTWRITE or a change of power state, at once or with a FUP. */
static int on_marker(struct flow *flow, bool has_fup)
{
	flow->fup_is_marker = has_fup;
	if (!has_fup)
		sampler_settle(&flow->walk.sampler);
	return 0;
}

static int dispatch(struct flow *flow, const struct pt_packet *packet)
{
	bool fup_is_marker = flow->fup_is_marker;

	flow->fup_is_marker = false;
	switch (packet->type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
		return on_tnt(flow, &packet->payload.tnt);
	case ppt_tip:
		return on_tip(flow, packet);
	case ppt_tip_pge:
		return on_enable(flow, &packet->payload.ip);
	case ppt_tip_pgd:
		return on_disable(flow, &packet->payload.ip);
	case ppt_fup:
		return on_fup(flow, &packet->payload.ip, fup_is_marker);
	case ppt_psb:
		return on_psb(flow);
	case ppt_psbend:
		return on_psbend(flow);
	case ppt_mode:
		on_mode(flow, &packet->payload.mode);
		return 0;
	case ppt_stop:
		stop(flow);
		return 0;
	case ppt_ptw:
		return on_marker(flow, packet->payload.ptw.ip);
	case ppt_exstop:
		return on_marker(flow, packet->payload.exstop.ip);
	case ppt_pwrx:
		return on_marker(flow, false);
	default:
		return 0;
	}
}

static void abandon(struct flow *flow, enum flow_state state)
{
	totals_of(flow)->skipped_cycles += sampler_abandon(&flow->walk.sampler);
	flow->state = state;
}

/* Nothing can be trusted before the next PSB. */
static int start_over(struct flow *flow)
{
	abandon(flow, FLOW_OFF);
	walk_forget(&flow->walk);
	timing_restart(&flow->timing);
	flow->walk.sampler.tick = flow->walk.sampler.last_boundary = 0;
	flow->in_header = flow->overflowed = false;
	return packets_seek_psb(&flow->packets, &totals_of(flow)->skipped_bytes);
}

static int on_overflow(struct flow *flow)
{
	totals_of(flow)->overflows++;
	walk_forget(&flow->walk);
	flow->walk.sampler.tick = flow->timing.now;
	flow->state = FLOW_OFF;
	flow->in_header = flow->fup_is_marker = false;
	flow->overflowed = true;
	return 0;
}

static int recover(struct flow *flow, enum decode_status status, const struct pt_packet *packet)
{
	bool packets_are_sound = status == DECODE_NO_CODE || status == DECODE_UNKNOWN_CALLER;

	if (status == DECODE_GAP && flow->timing.config->is_snapshot) {
		flow->seen_until = flow->seen_until ?: flow->timing.now;
		return start_over(flow);
	}
	walk_note_error(&flow->walk, status, packets_offset(&flow->packets));
	if (status == DECODE_OVERFLOW)
		return on_overflow(flow);
	/* An unknown caller follows from an earlier loss, and gaps have their own count. */
	totals_of(flow)->errors += status != DECODE_UNKNOWN_CALLER && status != DECODE_GAP;
	if (!packet || (!packets_are_sound && packet->type != ppt_psb))
		return start_over(flow);

	/* The walk did not reach this packet's address, but decoding may resume there. */
	abandon(flow, FLOW_LOST);
	skip_code_at(flow, flow->walk.ip);
	return dispatch(flow, packet);
}

int flow_run(struct flow *flow)
{
	struct context *context = &flow->walk.context;
	const struct timeline_entry *turn = context->turn;

	while (context->turn == turn && !context->worker->decoding->failed) {
		struct pt_packet packet;
		int status = next_packet(flow, &packet);
		bool has_packet = !status;

		if (has_packet)
			status = dispatch(flow, &packet);
		flow->ended = status == DECODE_END;
		if (flow->ended)
			break;
		if (status > 0)
			status = recover(flow, status, has_packet ? &packet : NULL);
		if (status < 0)
			return status;
	}
	return 0;
}
