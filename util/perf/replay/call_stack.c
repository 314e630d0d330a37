#include "util/perf/replay/call_stack.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/model/frames.h"
#include "util/symbols/elf_dwarf.h"

struct instruction_key {
	struct binary *binary; /* or NULL */
	uint64_t offset;
	char level;
};

/* One instruction, with the functions that are inlined there and the one that holds them. */
struct instruction_frames {
	struct instruction_key key;
	uint8_t count;
	const struct report_frame *frames[];
};

/* Frees text, which may be NULL. */
static const char *keep(struct call_stacks *stacks, char *text)
{
	const char *kept =
		text ? intern(&stacks->machine->binaries.recording->strings, text) : NULL;

	free(text);
	return kept;
}

/* Frames with no symbol get one label for a binary, or a flame graph would be all slivers. */
static const char *label_of(struct call_stacks *stacks, const struct location *location)
{
	if (location->sym || *location->dso == '[')
		return location->sym ?: location->dso;
	return keep(stacks, text_format("[%s]", location->dso));
}

static struct report_frame *make_frame(struct call_stacks *stacks, const struct location *location,
				       char level)
{
	const char *label = label_of(stacks, location), *name = location->sym;
	char address[sizeof("0x") + 2 * sizeof(uint64_t)];
	struct report_frame *frame;

	if (!name) {
		snprintf(address, sizeof(address), "%#lx", location->address);
		name = address;
	}
	frame = label ? malloc(sizeof(*frame) + strlen(name) + 1) : NULL;
	if (!frame)
		return NULL;
	*frame = (struct report_frame){
		.dso = location->dso,
		.sym = location->sym,
		.address = location->address,
		.within = location->within,
		.level = level,
		.shown = filter_has_code(&stacks->options->filter, location->dso, location->sym),
		.name = memcpy(frame + 1, name, strlen(name) + 1),
		.label = label,
	};
	return frame;
}

static struct report_frame *find_or_add(struct call_stacks *stacks, const struct location *location,
					char level)
{
	uint64_t slot = hash_mix(hash_mix((uintptr_t)location->dso, (uintptr_t)location->sym),
				 location->address + location->within);
	struct report_frame *frame;

	for (; (frame = map_get(&stacks->frames, slot)); slot++) {
		if (frame->dso == location->dso && frame->sym == location->sym &&
		    frame->address == location->address && frame->within == location->within &&
		    frame->level == level)
			return frame;
	}
	frame = make_frame(stacks, location, level);
	if (frame && map_put(&stacks->frames, slot, frame))
		free(take_ptr(frame));
	return frame;
}

/* A function is one frame, unless rows go by instruction. Even then it has one name in graphs. */
static const struct report_frame *reach_frame(struct call_stacks *stacks,
					      const struct location *location, char level)
{
	struct location start = { location->dso, location->sym, location->address };
	struct report_frame *instruction, *function = find_or_add(stacks, &start, level);

	if (!function || !report_sorts_by(stacks->options, SORT_SYMOFF))
		return function;
	instruction = find_or_add(stacks, location, level);
	if (instruction)
		instruction->name = function->name;
	return instruction;
}

/* As in perf, the copies of a function in two others are two frames. */
static const struct report_frame *reach_inlined(struct call_stacks *stacks, struct location holder,
						const char *name, char level)
{
	autofree char *readable = demangle(name, false);

	holder.sym = keep(stacks, text_format("%s" INLINED_SUFFIX, readable ?: name));
	return holder.sym ? reach_frame(stacks, &holder, level) : NULL;
}

static struct instruction_frames *make_instruction(struct call_stacks *stacks,
						   struct instruction_key key)
{
	struct location location = { .address = key.offset };
	autofree struct instruction_frames *instruction = NULL;
	const char *inlined[INLINES_MAX];
	size_t count = 0;

	if (!key.binary)
		location.dso = keep(stacks, strdup(UNKNOWN_DSO));
	else if (binary_locate(key.binary, key.offset, &location))
		return NULL;
	if (key.binary && key.binary->elf && !stacks->options->hides_inlined)
		count = elf_inlines_at(key.binary->elf, key.offset, inlined);
	instruction = malloc(sizeof(*instruction) + (count + 1) * sizeof(*instruction->frames));
	if (!instruction || !location.dso)
		return NULL;
	instruction->key = key;
	instruction->count = count + 1;
	for (size_t i = 0; i < count; i++) {
		instruction->frames[i] = reach_inlined(stacks, location, inlined[i], key.level);
		if (!instruction->frames[i])
			return NULL;
	}
	instruction->frames[count] = reach_frame(stacks, &location, key.level);
	return instruction->frames[count] ? take_ptr(instruction) : NULL;
}

static const struct instruction_frames *reach_instruction(struct call_stacks *stacks,
							  const struct instruction_key *key)
{
	uint64_t slot = hash_mix((uintptr_t)key->binary, key->offset);
	struct instruction_frames *instruction;

	for (; (instruction = map_get(&stacks->instructions, slot)); slot++) {
		if (instruction->key.binary == key->binary &&
		    instruction->key.offset == key->offset && instruction->key.level == key->level)
			return instruction;
	}
	instruction = make_instruction(stacks, *key);
	if (instruction && map_put(&stacks->instructions, slot, instruction))
		free(take_ptr(instruction));
	return instruction;
}

static int push_instruction(struct call_stacks *stacks, struct instruction_key *key)
{
	const struct instruction_frames *instruction;

	/* A broken chain ends in any number, and only rows tell those apart. */
	if (!key->binary && !report_shows_callers(stacks->options))
		key->offset = 0;
	instruction = reach_instruction(stacks, key);
	if (!instruction)
		return fail_nomem();
	for (size_t i = 0; i < instruction->count; i++) {
		if (vec_push(&stacks->stack, instruction->frames[i]))
			return -ENOMEM;
	}
	return 0;
}

static int push_address(struct call_stacks *stacks, const struct task_view *task, uint64_t time,
			uint8_t mode, uint64_t address)
{
	const struct mapping *mapping = mapping_in_mode(stacks->machine, task, time, mode, address);
	struct instruction_key key = { .offset = address, .level = level_of_mode(mode) };

	if (mapping) {
		key.binary = mapping->binary;
		key.offset = address - mapping->start + mapping->offset;
	}
	return push_instruction(stacks, &key);
}

static uint8_t mode_of_context(uint64_t context)
{
	if (context == (uint64_t)PERF_CONTEXT_KERNEL)
		return PERF_RECORD_MISC_KERNEL;
	if (context == (uint64_t)PERF_CONTEXT_USER)
		return PERF_RECORD_MISC_USER;
	return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

static int push_chain(struct call_stacks *stacks, const struct task_view *task,
		      const struct sample *sample, bool with_user)
{
	bool is_return = false;
	uint8_t mode = sample->mode;
	int err = 0;

	for (uint32_t i = 0; !err && i < sample->depth; i++) {
		uint64_t address = sample->chain[i];

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			mode = mode_of_context(address);
			is_return = false;
			continue;
		}
		/*
		 * A return address is looked up one byte earlier, within the call. If the callee
		 * never returns, the address itself can be the start of the next function.
		 */
		if (with_user || mode != PERF_RECORD_MISC_USER)
			err = push_address(stacks, task, sample->time, mode, address - is_return);
		is_return = true;
	}
	return err;
}

int call_stack_read(struct call_stacks *stacks, const struct task_view *task,
		    const struct sample *sample)
{
	struct unwind_frame user[UNWIND_FRAMES_MAX];
	size_t count = user_stack_unwind(stacks->machine->binaries.recording, task, sample, user);
	int err;

	stacks->stack.count = 0;
	err = push_chain(stacks, task, sample, !count);
	/* The sample's own address leads the stack, unless that is the first of the user frames. */
	if (!err && !stacks->stack.count && !(count && sample->mode == PERF_RECORD_MISC_USER))
		err = push_address(stacks, task, sample->time, sample->mode, sample->ip);
	for (size_t i = 0; !err && i < count; i++) {
		struct instruction_key key = { user[i].owner,
					       user[i].owner ? user[i].offset : user[i].address,
					       level_of_mode(PERF_RECORD_MISC_USER) };

		err = push_instruction(stacks, &key);
	}
	return err;
}

void call_stacks_clear(struct call_stacks *stacks)
{
	map_clear(&stacks->instructions, free);
	map_clear(&stacks->frames, free);
	vec_free(&stacks->stack);
}
