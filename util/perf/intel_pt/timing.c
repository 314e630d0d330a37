#include "util/perf/intel_pt/timing.h"

#include <sys/param.h>

/* A measured cycle that is this much longer than the nominal one includes a stop of the clock. */
#define MAX_SLOWDOWN 1.25
#define MAX_ESTIMATE 0x1p62

static uint64_t crystal_to_ticks(const struct trace_config *config, uint64_t cycles)
{
	uint64_t times = config->tsc_per_ctc_numerator, per = config->tsc_per_ctc_denominator;

	return cycles / per * times + cycles % per * times / per;
}

static void crystal_tie(struct timing *timing, const struct pt_packet_tma *tma)
{
	const struct trace_config *config = timing->config;
	unsigned int past_beat = tma->ctc & ((1U << config->mtc_shift) - 1);

	if (!config->tsc_per_ctc_numerator || !config->tsc_per_ctc_denominator)
		return;
	timing->crystal = (struct crystal){
		.tied = true,
		.is_first_beat = true,
		.beat = tma->ctc >> config->mtc_shift,
		.origin_tsc = timing->last_tsc - tma->fc - crystal_to_ticks(config, past_beat),
	};
}

/* Returns the time of the beat. */
static uint64_t crystal_advance(struct crystal *crystal, const struct trace_config *config,
				uint8_t beat)
{
	/* A TMA packet has 16 bits of the clock, so it lacks the upper bits of a slow beat. */
	unsigned int bits = crystal->is_first_beat ? MIN(16 - config->mtc_shift, 8) : 8;
	uint64_t beats = ((beat - crystal->beat - 1U) & ((1U << bits) - 1)) + 1;

	crystal->is_first_beat = false;
	crystal->beat = beat;
	crystal->elapsed += beats << config->mtc_shift;
	return crystal->origin_tsc + crystal_to_ticks(config, crystal->elapsed);
}

/* False for a packet after which the core's clock may have stopped, or the time is set anew. */
static bool keeps_pace(const struct timing *timing, const struct pt_packet *packet)
{
	switch (packet->type) {
	case ppt_cbr:
		return packet->payload.cbr.ratio == timing->core_ratio;
	case ppt_tsc:
	case ppt_tma:
	case ppt_tip_pgd:
	case ppt_stop:
	case ppt_ovf:
	case ppt_exstop:
	case ppt_mwait:
	case ppt_pwre:
	case ppt_pwrx:
		return false;
	default:
		return true;
	}
}

/* Ticks per cycle from here to the next MTC that has a cycle count, or 0. */
static double measure_cycle(const struct timing *timing, struct packets *packets)
{
	struct crystal crystal = timing->crystal;
	struct pt_packet packet;
	uint64_t cycles = 0;
	bool after_cyc = false;

	packets_peek_begin(packets);
	while (packets_peek(packets, &packet) && keeps_pace(timing, &packet)) {
		if (packet.type == ppt_cyc) {
			cycles += packet.payload.cyc.value;
		} else if (packet.type == ppt_mtc) {
			uint64_t then =
				crystal_advance(&crystal, timing->config, packet.payload.mtc.ctc);

			if (then < timing->now || (after_cyc && !cycles))
				break;
			if (after_cyc)
				return (double)(then - timing->now) / (double)cycles;
		}
		after_cyc = packet.type == ppt_cyc;
	}
	return 0;
}

static void set_anchor(struct timing *timing)
{
	timing->anchor = timing->now;
	timing->cycles = 0;
}

static bool apply_tsc(struct timing *timing, uint64_t tsc, bool after_cyc)
{
	timing->last_tsc = tsc;
	timing->now = MAX(timing->now, tsc);
	timing->crystal.tied = false;
	if (after_cyc) {
		set_anchor(timing);
		timing->measured_ticks_per_cycle = 0;
	}
	return true;
}

static bool apply_mtc(struct timing *timing, uint8_t beat, bool after_cyc, struct packets *packets)
{
	if (!timing->crystal.tied)
		return false;

	uint64_t then = crystal_advance(&timing->crystal, timing->config, beat);

	timing->now = MAX(timing->now, then);
	if (after_cyc) {
		double measured = timing->calibrates ? measure_cycle(timing, packets) : 0;
		double nominal = timing->nominal_ticks_per_cycle;

		set_anchor(timing);
		timing->measured_ticks_per_cycle =
			timing->core_ratio && measured > nominal * MAX_SLOWDOWN ? 0 : measured;
	}
	return true;
}

static bool apply_cbr(struct timing *timing, uint8_t ratio)
{
	if (ratio != timing->core_ratio) {
		timing->core_ratio = ratio;
		timing->nominal_ticks_per_cycle =
			ratio ? (double)timing->config->nominal_ratio / ratio : 0;
		set_anchor(timing);
	}
	return false;
}

static bool apply_cyc(struct timing *timing, uint64_t cycles)
{
	double rate = timing->measured_ticks_per_cycle > 0 ? timing->measured_ticks_per_cycle
							   : timing->nominal_ticks_per_cycle;

	timing->cycles += cycles;
	if (!timing->anchor || (!timing->core_ratio && rate <= 0))
		return false;

	double estimate = (double)timing->anchor + (double)timing->cycles * rate;

	if (estimate < MAX_ESTIMATE)
		timing->now = MAX(timing->now, (uint64_t)estimate);
	return true;
}

bool timing_apply(struct timing *timing, const struct pt_packet *packet, bool after_cyc,
		  struct packets *packets)
{
	switch (packet->type) {
	case ppt_cyc:
		return apply_cyc(timing, packet->payload.cyc.value);
	case ppt_mtc:
		return apply_mtc(timing, packet->payload.mtc.ctc, after_cyc, packets);
	case ppt_cbr:
		return apply_cbr(timing, packet->payload.cbr.ratio);
	case ppt_tsc:
		return apply_tsc(timing,
				 timing_full_tsc(packet->payload.tsc.tsc, packets->reference_tsc),
				 after_cyc);
	default:
		crystal_tie(timing, &packet->payload.tma);
		return false;
	}
}

void timing_restart(struct timing *timing)
{
	*timing = (struct timing){ .config = timing->config, .calibrates = timing->calibrates };
}

uint64_t timing_full_tsc(uint64_t low_bits, uint64_t reference)
{
	return reference + (uint64_t)((int64_t)((low_bits - reference) << 8) >> 8);
}

uint64_t timing_ns(const struct timing *timing)
{
	const struct trace_config *config = timing->config;
	uint64_t low = timing->now & ((UINT64_C(1) << config->time_shift) - 1);

	if (!config->has_time || !timing->now)
		return TIME_LATEST;
	return config->time_zero + (timing->now >> config->time_shift) * config->time_mult +
	       (low * config->time_mult >> config->time_shift);
}

uint64_t timing_ticks(const struct trace_config *config, uint64_t ns)
{
	return (ns / config->time_mult << config->time_shift) +
	       (ns % config->time_mult << config->time_shift) / config->time_mult;
}
