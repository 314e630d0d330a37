#include "util/expr/format.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/text.h"
#include "util/expr/errors.h"

#define CUT_MARK "..."
#define DELETED_MARK " (deleted)"

struct formatter {
	const struct plan *plan;
	const struct engine_namer *namer;
};

static char *text_of(const struct text_slot *slot)
{
	uint16_t state = slot->header.state;

	return text_format("%s%.*s%s%s", state & SLOT_CUT_START ? CUT_MARK : "",
			   (int)MIN(slot->header.length, TEXT_MAX), slot->text,
			   state & SLOT_CUT_END ? CUT_MARK : "",
			   state & SLOT_DELETED ? DELETED_MARK : "");
}

/* A function that a probed one has jumped to returns into that one's probe. */
static bool is_true_caller(const struct symbol *symbol)
{
	return symbol && symbol->type == STT_FUNC &&
	       strcmp(symbol->name, "return_to_handler") != 0 &&
	       !text_starts_with(symbol->name, "bpf_trampoline_");
}

static char *symbol_name(const struct formatter *formatter, const struct op *op,
			 const struct number_slot *slot)
{
	const struct symbol *symbol;

	if (op_is_user_symbol(op))
		return formatter->namer->user_symbol(formatter->namer->context, slot->header.pid,
						     slot->number);
	symbol = symtab_find(formatter->plan->symbols, slot->number);
	if (op->kind == OP_OFFSET && !is_true_caller(symbol))
		return strdup(VALUE_UNREADABLE_TEXT);
	return symbol && symbol_is_in_memory(symbol) ? strdup(symbol->name) : NULL;
}

static char *error_name(const struct op *op, uint64_t number)
{
	bool can_fail = op->type.is_signed || op->type.kind == TYPE_POINTER;
	const char *name = NULL;

	if (can_fail && number >= (uint64_t)-ERROR_NUMBER_MAX)
		name = error_number_name((int)-number);
	return name ? text_format("-%s", name) : NULL;
}

/* What a number is called, malloc'ed; or NULL. */
static char *name_of(const struct formatter *formatter, const struct op *op,
		     const struct number_slot *slot)
{
	const struct variable *variable = op->variable;
	const char *enumerator;

	if (variable && variable->namer)
		return variable->namer(variable->namer_context, slot->number);
	if (op->style == STYLE_SYMBOL)
		return symbol_name(formatter, op, slot);
	if (op->style == STYLE_CGROUP)
		return formatter->namer->cgroup(formatter->namer->context, slot->number);
	enumerator = op->type.kind == TYPE_ENUM ? type_enumerator(&op->type, slot->number) : NULL;
	if (enumerator)
		return strdup(enumerator);
	return op->style == STYLE_RESULT ? error_name(op, slot->number) : NULL;
}

/* JSON's readers would round a number that is past the signed range. */
static bool prints_in_hex(const struct op *op, uint64_t number)
{
	return op->type.kind == TYPE_POINTER || op->style == STYLE_SYMBOL ||
	       (!op->type.is_signed && number > INT64_MAX);
}

static int format_slot(const struct formatter *formatter, const struct term *term, const void *slot,
		       struct value *value)
{
	struct number_slot number = {};
	struct text_slot text;
	autofree char *name = NULL;
	char hex[sizeof("0x") + 16];

	/* A slot in a record of a slow call need not be aligned. */
	if (slot)
		memcpy(&number, slot, sizeof(number));
	if (!slot || !number.header.state)
		return value_set(value, term->name, 0, VALUE_UNREADABLE_TEXT);
	if (op_is_text(term->op)) {
		name = text_of(memcpy(&text, slot, sizeof(text)));
		return name ? value_set(value, term->name, 0, name) : fail_nomem();
	}
	name = name_of(formatter, term->op, &number);
	if (name || !prints_in_hex(term->op, number.number))
		return value_set(value, term->name, (int64_t)number.number, name);
	snprintf(hex, sizeof(hex), "0x%llx", number.number);
	return value_set(value, term->name, 0, hex);
}

/* Room for either kind of slot. */
union any_slot {
	struct number_slot number;
	struct text_slot text;
};

/* The slot that a term would have, if its group's id were not packed. */
static union any_slot unpack(const struct plan *plan, const struct term *term, size_t position,
			     const uint8_t *id)
{
	bool is_read = plan->grouping != GROUP_EXPRESSION || id[GROUP_READ_BITS_AT] >> position & 1;
	union any_slot slot = { .text.header.state = is_read ? SLOT_READ : 0 };

	if (op_is_text(term->op)) {
		slot.text.header.length = COMM_SIZE;
		memcpy(slot.text.text, id, COMM_SIZE);
		return slot;
	}
	memcpy(&slot.number.number, id + term->offset, term->op->type.size);
	slot.number.number = number_as_type(slot.number.number, &term->op->type);
	return slot;
}

int format_group(const struct plan *plan, size_t probe, const void *id, const void *block,
		 const struct engine_namer *namer, struct group *group)
{
	const struct formatter formatter = { plan, namer };
	const term_list *terms = &plan->bindings.items[probe].by;

	vec_for_each(term, terms) {
		scoped(value_clear) struct value value = {};
		const void *slot = block ? (const char *)block + term->offset : NULL;
		union any_slot unpacked;

		if (!plan->group_size) {
			unpacked = unpack(plan, term, term - terms->items, id);
			slot = &unpacked;
		}
		if (format_slot(&formatter, term, slot, &value) ||
		    group_add(group, value.name, value.number, value.text))
			return -ENOMEM;
	}
	return 0;
}

int format_group_as(const struct plan *plan, const char *text, struct group *group)
{
	const struct expr *by = plan->request->uses[EXPR_BY];

	for (size_t i = 0; by && i < by->term_count; i++) {
		if (group_add(group, by->terms[i].name, 0, text))
			return -ENOMEM;
	}
	return 0;
}

int format_shown(const struct plan *plan, size_t probe, const void *block,
		 const struct engine_namer *namer, value_list *values)
{
	const struct formatter formatter = { plan, namer };

	vec_for_each(term, &plan->bindings.items[probe].show) {
		struct value *value = vec_add(values);

		if (!value ||
		    format_slot(&formatter, term, (const char *)block + term->offset, value))
			return -ENOMEM;
	}
	return 0;
}
