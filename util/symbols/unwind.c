#include "util/symbols/unwind.h"

#include <string.h>

#include "util/base/macros.h"
#include "util/symbols/elf_cfi.h"

/* A frame pointer points at the caller's frame pointer, and the return address follows that. */
#define FRAME_RECORD_SIZE 16

static const struct architecture {
	uint16_t machine;
	uint8_t sp, fp;
	uint8_t link; /* arm64's link register; on x86-64 the instruction pointer */
	uint64_t address_mask; /* arm64 signs a return address in its upper bits */
} architectures[] = {
	{ EM_X86_64, UNWIND_X86_SP, UNWIND_X86_BP, UNWIND_X86_IP, UINT64_MAX },
	{ EM_AARCH64, UNWIND_ARM64_SP, UNWIND_ARM64_FP, UNWIND_ARM64_LR, (1ULL << 48) - 1 },
};

struct stack_walk {
	const struct architecture *architecture;
	unwind_locator *locate;
	void *context;
	struct cfi_state state;
	uint64_t pc;
	/* On arm64 a frame record may lie anywhere in its frame, so it says little about the size.
	 */
	bool sp_is_guess;
};

static void set(struct cfi_state *state, unsigned int number, uint64_t value)
{
	state->values[number] = value;
	state->known |= 1ULL << number;
}

static void forget(struct cfi_state *state, unsigned int number)
{
	state->known &= ~(1ULL << number);
}

/* The value, or its address if it is in memory. */
static inline bool compute(const struct cfi_state *state, const struct cfi_value *value,
			   uint64_t *result)
{
	if (value->op_count)
		return cfi_evaluate(state, value->ops, value->op_count, result);
	if (!cfi_get(state, value->base, result))
		return false;
	*result += value->offset;
	return true;
}

static inline bool recover(const struct cfi_state *state, const struct cfi_value *value,
			   uint64_t *result)
{
	if (!compute(state, value, result))
		return false;
	if (!value->in_memory)
		return true;
	/* Compilers leave a register's rule in force after an epilogue has popped it. */
	if (*result < state->stack_start && value->target != UNWIND_X86_IP)
		return cfi_get(state, value->target, result);
	return cfi_read(state, *result, result);
}

/* Where a function saves the frame pointer, it points that at the place. */
static bool find_cfa(const struct stack_walk *walk, const struct cfi_rule *rule, uint64_t *cfa)
{
	uint8_t fp = walk->architecture->fp;

	for (size_t i = 0; walk->sp_is_guess && i < rule->count; i++) {
		const struct cfi_value *saved = &rule->saved[i];

		if (saved->target == fp && saved->in_memory && saved->base == CFI_CFA &&
		    cfi_get(&walk->state, fp, cfa)) {
			*cfa -= saved->offset;
			return true;
		}
	}
	return compute(&walk->state, &rule->cfa, cfa);
}

static bool step_by_rule(struct stack_walk *walk, const struct cfi_rule *rule)
{
	struct cfi_state *state = &walk->state;
	uint64_t cfa, values[UNWIND_REGISTERS];
	bool found[UNWIND_REGISTERS];

	forget(state, CFI_CFA);
	if (rule->is_outermost || !find_cfa(walk, rule, &cfa))
		return false;
	set(state, CFI_CFA, cfa);
	if (!recover(state, &rule->return_address, &walk->pc))
		return false;
	/* Every rule speaks of the callee's registers, so none changes until all are read. */
	for (size_t i = 0; i < rule->count; i++)
		found[i] = recover(state, &rule->saved[i], &values[i]);
	set(state, walk->architecture->sp, cfa);
	forget(state, walk->architecture->link);
	for (size_t i = 0; i < rule->count; i++) {
		if (found[i])
			set(state, rule->saved[i].target, values[i]);
		else
			forget(state, rule->saved[i].target);
	}
	return true;
}

static bool step_by_frame_pointer(struct stack_walk *walk)
{
	const struct architecture *architecture = walk->architecture;
	struct cfi_state *state = &walk->state;
	uint64_t fp, callers_fp;

	if (!cfi_get(state, architecture->fp, &fp) || fp < state->values[architecture->sp] ||
	    !cfi_read(state, fp, &callers_fp) || !cfi_read(state, fp + sizeof(fp), &walk->pc))
		return false;
	set(state, architecture->fp, callers_fp);
	set(state, architecture->sp, fp + FRAME_RECORD_SIZE);
	forget(state, architecture->link);
	return true;
}

static bool step_by_link_register(struct stack_walk *walk)
{
	bool known = cfi_get(&walk->state, UNWIND_ARM64_LR, &walk->pc);

	forget(&walk->state, UNWIND_ARM64_LR);
	return known;
}

/*
 * On arm64 a function that calls nothing makes no frame record, as in the vDSO and the PLT. One
 * that has a record has the same address there as in the link register, until a call of its own
 * leaves one within itself in that register.
 */
static bool has_no_record(const struct stack_walk *walk, const struct unwind_frame *callee)
{
	const struct architecture *architecture = walk->architecture;
	const struct symbol *function;
	struct unwind_frame caller = {};
	uint64_t link, fp, saved;

	if (architecture->machine != EM_AARCH64 || !cfi_get(&walk->state, UNWIND_ARM64_LR, &link))
		return false;
	if (cfi_get(&walk->state, UNWIND_ARM64_FP, &fp) &&
	    cfi_read(&walk->state, fp + sizeof(fp), &saved) &&
	    !((saved ^ link) & architecture->address_mask))
		return false;
	caller.address = (link & architecture->address_mask) - 1;
	if (!walk->locate(walk->context, &caller))
		return false;
	if (caller.file != callee->file)
		return true;
	function = callee->file ? elf_file_symbol_at(callee->file, callee->offset) : NULL;
	return function && function != elf_file_symbol_at(caller.file, caller.offset);
}

/* The function has no frame at its edges, so the frame pointer would skip its caller. */
static bool step_from_edge(struct stack_walk *walk)
{
	struct cfi_state *state = &walk->state;

	if (walk->architecture->machine == EM_AARCH64)
		return step_by_link_register(walk);
	set(state, UNWIND_X86_SP, state->stack_start + sizeof(uint64_t));
	return cfi_read(state, state->stack_start, &walk->pc);
}

/* Moves the walk to the caller. Only a signal, whose handler may have its own stack, goes down. */
static bool step(struct stack_walk *walk, const struct unwind_frame *callee,
		 const struct cfi_rule *rule, bool at_edge)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t pc = walk->pc, sp = walk->state.values[architecture->sp], callers_sp;
	bool stepped;

	if (architecture->machine == EM_X86_64)
		set(&walk->state, UNWIND_X86_IP, pc);
	if (rule)
		stepped = step_by_rule(walk, rule);
	else if (at_edge)
		stepped = step_from_edge(walk);
	else if (has_no_record(walk, callee))
		stepped = step_by_link_register(walk);
	else
		stepped = step_by_frame_pointer(walk);
	walk->sp_is_guess = architecture->machine == EM_AARCH64 && !rule && !at_edge;
	if (!stepped || !cfi_get(&walk->state, architecture->sp, &callers_sp))
		return false;
	walk->pc &= architecture->address_mask;
	if (!walk->pc || (callers_sp == sp && walk->pc == pc))
		return false;
	return callers_sp >= sp || (rule && rule->is_signal);
}

static bool begin(struct stack_walk *walk, const struct unwind_thread *thread)
{
	walk->pc = thread->pc;
	walk->state.thread = thread;
	walk->state.known = thread->known;
	memcpy(walk->state.values, thread->registers, sizeof(thread->registers));
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		walk->architecture = &architectures[i];
		if (architectures[i].machine == thread->machine)
			return cfi_get(&walk->state, architectures[i].sp, &walk->state.stack_start);
	}
	return false;
}

size_t unwind(const struct unwind_thread *thread, unwind_locator *locate, void *context,
	      struct unwind_frame frames[UNWIND_FRAMES_MAX])
{
	struct stack_walk walk = { .locate = locate, .context = context };
	size_t count = 1;

	frames[0] = (struct unwind_frame){ .address = thread->pc };
	if (!locate(context, &frames[0]) || !begin(&walk, thread))
		return count;
	for (; count < UNWIND_FRAMES_MAX; count++) {
		struct unwind_frame *callee = &frames[count - 1];
		const struct cfi_rule *rule =
			callee->file ? elf_cfi_rule_at(callee->file, callee->offset) : NULL;
		bool is_signal = rule && rule->is_signal;

		/* A handler returns to the very start of this function, which called nothing. */
		if (is_signal && callee->address != walk.pc) {
			callee->address++;
			callee->offset++;
		}
		if (!step(&walk, callee, rule, count == 1 && thread->at_function_edge))
			break;
		frames[count] = (struct unwind_frame){ .address = walk.pc - !is_signal };
		if (!locate(context, &frames[count]))
			break;
	}
	return count;
}
