#include "util/perf/intel_pt/walk.h"

#include <inttypes.h>

#include "util/base/clock.h"
#include "util/base/log.h"

/* No instruction is at this address, which is not canonical. */
#define NO_ADDRESS (UINT64_C(1) << 63)

static int fetch_block(struct trace_walk *walk)
{
	struct context *context = &walk->context;

	if (!context_has_code(context, walk->ip)) {
		int err = context_find(context, walk->ip);

		if (err)
			return err;
		if (!context_has_code(context, walk->ip))
			return DECODE_NO_CODE;
	}

	const struct region *region = context->region;
	uint64_t offset = walk->ip - region->mapping.start;

	walk->block = blocks_get(&context->worker->blocks, region->code + offset,
				 region->size - offset, walk->mode);
	if (!walk->block)
		return -ENOMEM;
	return walk->block->count ? 0 : DECODE_BAD_INSTRUCTION;
}

static uint64_t block_end(const struct trace_walk *walk)
{
	return walk->ip + walk->block->offsets[walk->block->count];
}

static uint64_t direct_target(const struct trace_walk *walk)
{
	uint64_t target = block_end(walk) + (uint64_t)(int64_t)walk->block->displacement;

	return walk->mode == ptem_64bit ? target : (uint32_t)target;
}

/* Runs the first count instructions of the block. */
static int run(struct trace_walk *walk, unsigned int count, bool last_settles)
{
	struct sampler *sampler = &walk->sampler;
	unsigned int done = 0;

	do {
		uint64_t due = sampler_due(sampler), periods[SYNTHESISED_EVENTS];
		bool sampled = due <= count - done;
		unsigned int step = sampled ? due : count - done;

		sampler_advance(sampler, step);
		done += step;

		bool exact = done == count && last_settles && sampler_settle(sampler);

		if (!sampled)
			break;
		sampler_take(sampler, exact, periods);
		if (periods[SYNTHESISED_CYCLES] | periods[SYNTHESISED_INSTRUCTIONS]) {
			int err = context_sample(
				&walk->context, walk->ip + walk->block->offsets[done - 1], periods);

			if (err)
				return err;
		}
	} while (done < count);
	return 0;
}

static int call(struct trace_walk *walk, uint64_t return_address)
{
	walk->returns[walk->return_top++ % RETURN_STACK_SIZE] = return_address;
	walk->return_count += walk->return_count < RETURN_STACK_SIZE;
	if (!walk->context.calls)
		return 0;
	return calls_enter(walk->context.calls, return_address);
}

/* NO_ADDRESS if the call was not seen. */
static uint64_t pop_return(struct trace_walk *walk)
{
	if (!walk->return_count)
		return NO_ADDRESS;
	walk->return_count--;
	return walk->returns[--walk->return_top % RETURN_STACK_SIZE];
}

/* Runs the whole block, and goes on at target, which is NO_ADDRESS if that is not traced. */
static int branch(struct trace_walk *walk, uint64_t target, bool settles)
{
	uint64_t next = block_end(walk);
	int err = run(walk, walk->block->count, settles);

	if (err)
		return err;
	walk->ip = target;
	switch (walk->block->end) {
	case END_CALL:
		/* A call of the next instruction only reads the address, and never returns. */
		if (!walk->block->displacement || target == NO_ADDRESS)
			return 0;
		return call(walk, next);
	case END_INDIRECT_CALL:
		if (target == NO_ADDRESS)
			return 0;
		return call(walk, next);
	case END_RETURN:
		next = pop_return(walk);
		if (walk->context.calls)
			calls_return(walk->context.calls, target == NO_ADDRESS ? next : target);
		return 0;
	default:
		return 0;
	}
}

/* How many instructions of the block come before address; its count if address is not in it. */
static unsigned int count_before(const struct trace_walk *walk, uint64_t address)
{
	const struct block *block = walk->block;

	if (address - walk->ip < block->offsets[block->count]) {
		for (unsigned int i = 0; i < block->count; i++) {
			if (walk->ip + block->offsets[i] == address)
				return i;
		}
	}
	return block->count;
}

/* Runs blocks that need no trace, up to one that does, holds address or branches to exit. */
static int run_direct(struct trace_walk *walk, uint64_t address, uint64_t exit)
{
	/* Brent's test: code that comes back to a mark without using the trace never ends. */
	uint64_t mark = walk->ip;

	for (uint64_t steps = 1; walk->ip != address; steps++) {
		int err = fetch_block(walk);

		if (err || walk->block->end >= END_CONDITIONAL ||
		    count_before(walk, address) < walk->block->count ||
		    (walk->block->end != END_PLAIN && direct_target(walk) == exit))
			return err;
		err = branch(walk, direct_target(walk), false);
		if (err)
			return err;
		if (walk->ip == mark)
			return DECODE_ENDLESS_LOOP;
		if (!(steps & (steps - 1)))
			mark = walk->ip;
	}
	return 0;
}

int walk_to_branch(struct trace_walk *walk)
{
	return walk_to_exit(walk, NO_ADDRESS);
}

int walk_to_exit(struct trace_walk *walk, uint64_t target)
{
	if (walk->ip == NO_ADDRESS)
		return DECODE_NO_CODE;
	return run_direct(walk, NO_ADDRESS, target);
}

int walk_to_address(struct trace_walk *walk, uint64_t address)
{
	int err = run_direct(walk, address, NO_ADDRESS);

	if (err || walk->ip == address)
		return err;

	unsigned int count = count_before(walk, address);

	if (count == walk->block->count)
		return DECODE_MISMATCH;
	err = run(walk, count, false);
	walk->ip = address;
	return err;
}

int walk_take_bit(struct trace_walk *walk, bool taken)
{
	if (walk->block->end == END_CONDITIONAL)
		return branch(walk, taken ? direct_target(walk) : block_end(walk), true);
	if (!taken)
		return DECODE_MISMATCH;
	if (walk->return_count)
		return branch(walk, walk->returns[(walk->return_top - 1) % RETURN_STACK_SIZE],
			      true);

	/* The return is sampled, though nothing says where it leads. */
	int err = branch(walk, walk->ip, true);

	if (err)
		return err;
	return DECODE_UNKNOWN_CALLER;
}

int walk_take_target(struct trace_walk *walk, uint64_t target, bool settles)
{
	if (walk->block->end == END_CONDITIONAL)
		return DECODE_MISMATCH;
	return branch(walk, target, settles);
}

int walk_leave(struct trace_walk *walk)
{
	return branch(walk, NO_ADDRESS, true);
}

void walk_forget(struct trace_walk *walk)
{
	walk->return_count = 0;
	context_forget_calls(&walk->context);
}

static const char *const reasons[] = {
	[DECODE_GAP] = "trace was lost because the AUX area was full",
	[DECODE_OVERFLOW] = "the processor's trace buffer overflowed",
	[DECODE_BAD_PACKET] = "invalid packet",
	[DECODE_MISPLACED_PACKET] = "unexpected packet",
	[DECODE_NO_CODE] = "no code is mapped here",
	[DECODE_UNKNOWN_CALLER] = "return to a call that was skipped",
	[DECODE_BAD_INSTRUCTION] = "invalid instruction",
	[DECODE_ENDLESS_LOOP] = "endless loop",
	[DECODE_MISMATCH] = "the trace does not match the code",
};

void walk_note_error(const struct trace_walk *walk, enum decode_status status, uint64_t offset)
{
	const struct context *context = &walk->context;
	const struct binary *binary =
		status == DECODE_NO_CODE ? context->region->mapping.binary : NULL;
	struct decoding *decoding = context->worker->decoding;
	uint64_t time = timing_ns(context->timing);
	char cpu[24] = "", when[40] = "";

	if (!decoding->pt->options.show_errors)
		return;
	if (context->stream->cpu >= 0)
		snprintf(cpu, sizeof(cpu), "cpu %d, ", context->stream->cpu);
	if (time != TIME_LATEST)
		snprintf(when, sizeof(when), "time %" PRIu64 ".%09" PRIu64 ", ", time / NS_PER_SEC,
			 time % NS_PER_SEC);
	pthread_mutex_lock(&decoding->lock);
	log_note("trace error: %stid %d, %soffset %#" PRIx64 ", ip %#" PRIx64 ": %s%s", cpu,
		 context->tid, when, offset, walk->ip, binary ? "no code for " : reasons[status],
		 binary ? binary_path(binary) : "");
	pthread_mutex_unlock(&decoding->lock);
}
