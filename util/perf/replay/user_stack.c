/* Hands the registers and stack bytes of a sample to the unwinder. */
#include "util/perf/replay/call_stack.h"

#include <string.h>

#include "util/base/macros.h"

#ifdef __aarch64__
#define OWN_ARCH "aarch64"
#else
#define OWN_ARCH "x86_64"
#endif

/* In place of a DWARF number. */
enum {
	PC = UNWIND_REGISTERS,
	UNUSED
};

/* The DWARF number of a PERF_REG_X86_*. */
static unsigned int x86_register(unsigned int index)
{
	static const uint8_t first[] = {
		UNWIND_X86_AX, UNWIND_X86_BX, UNWIND_X86_CX,
		UNWIND_X86_DX, UNWIND_X86_SI, UNWIND_X86_DI,
		UNWIND_X86_BP, UNWIND_X86_SP, PC,
	};

	if (index < ARRAY_SIZE(first))
		return first[index];
	/* After the flags and the segments come r8 to r15. */
	return index >= 16 && index < 24 ? UNWIND_X86_R8 + index - 16 : UNUSED;
}

/* PERF_REG_ARM64_* follow DWARF's order, and then comes the pc. */
static unsigned int arm64_register(unsigned int index)
{
	return index <= PC ? index : UNUSED;
}

/* A recording that was not finished names no architecture, and is taken to be this machine's. */
static uint16_t machine_of(const struct recording *recording)
{
	const char *arch = recording->arch ?: OWN_ARCH;

	if (strcmp(arch, "x86_64") == 0)
		return EM_X86_64;
	return strcmp(arch, "aarch64") == 0 || strcmp(arch, "arm64") == 0 ? EM_AARCH64 : EM_NONE;
}

/* The words are the ABI, the registers of the mask, the size that was asked for, and the stack. */
static void read_thread(uint64_t mask, const struct sample *sample, struct unwind_thread *thread)
{
	const uint64_t *word = sample->user + 1;

	for (; mask; mask &= mask - 1, word++) {
		unsigned int index = __builtin_ctzll(mask);
		unsigned int number =
			thread->machine == EM_X86_64 ? x86_register(index) : arm64_register(index);

		if (number == PC)
			thread->pc = *word;
		else if (number != UNUSED)
			unwind_set_register(thread, number, *word);
	}
	thread->stack = ++word;
	thread->stack_size = (sample->user + sample->user_words - word) * sizeof(*word);
	if (sample->user[0] != PERF_SAMPLE_REGS_ABI_64)
		thread->machine = EM_NONE;
}

struct moment {
	const struct space *space;
	uint64_t time;
	const struct mapping *last; /* or NULL; a caller mostly lies in its callee's mapping */
};

static bool locate(void *context, struct unwind_frame *frame)
{
	struct moment *moment = context;
	const struct mapping *mapping = moment->last;

	if (!mapping || frame->address < mapping->start || frame->address >= mapping->end) {
		mapping = space_find(moment->space, moment->time, frame->address);
		if (!mapping || mapping->binary->identity.kind == BINARY_MEMORY)
			return false;
		binary_open(mapping->binary);
		moment->last = mapping;
	}
	frame->file = mapping->binary->elf;
	frame->offset = frame->address - mapping->start + mapping->offset;
	frame->owner = mapping->binary;
	return true;
}

size_t user_stack_unwind(const struct recording *recording, const struct task_view *task,
			 const struct sample *sample, struct unwind_frame frames[UNWIND_FRAMES_MAX])
{
	struct moment moment = { task->space, sample->time };
	struct unwind_thread thread;

	if (!sample->user_words)
		return 0;
	thread = (struct unwind_thread){ .machine = machine_of(recording) };
	if (thread.machine == EM_NONE)
		return 0;
	read_thread(recording->events.items[sample->event]->attr.sample_regs_user, sample, &thread);
	return thread.pc ? unwind(&thread, locate, &moment, frames) : 0;
}
