/* A probe that needs no kernel: its names are the members of a struct in this process. */
#pragma once

#include <stddef.h>

#include "util/expr/plan.h"

struct item {
	int32_t number;
	uint8_t low : 3;
	int8_t high : 5;
	char name[11];
	struct item *next;
	int16_t cells[4];
};

/* What the probe sees. The last two are read at the end of a call. */
struct record {
	uint64_t wide;
	int64_t big;
	struct item *item;
	const char *text;
	uint32_t flags;
	int16_t small;
	uint8_t byte;
	int32_t ret;
	uint64_t late;
};

static inline struct type read_item(struct type_ref ref);

static inline bool visit_item(struct type_ref ref, member_visitor *visit, void *context)
{
	const struct type_member members[] = {
		{ "number", type_integer_ref(4, true), offsetof(struct item, number) * 8 },
		{ "low", type_integer_ref(1, false), 32, 3 },
		{ "high", type_integer_ref(1, true), 35, 5 },
		{ "name", { ref.reader, .id = 1 }, offsetof(struct item, name) * 8 },
		{ "next", { ref.reader, .id = 2 }, offsetof(struct item, next) * 8 },
		{ "cells", { ref.reader, .id = 3 }, offsetof(struct item, cells) * 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (visit(context, &members[i]))
			return true;
	}
	return false;
}

static inline bool visit_no_enumerator(struct type_ref near __attribute__((unused)),
				       member_visitor *visit __attribute__((unused)),
				       void *context __attribute__((unused)))
{
	return false;
}

static const struct type_reader item_reader = { read_item, NULL, visit_item, visit_no_enumerator };

/* The ids are those in visit_item(), and 0 for the struct itself. */
static inline struct type read_item(struct type_ref ref)
{
	const struct type_ref item = { &item_reader };
	const struct type types[] = {
		{ TYPE_STRUCT, sizeof(struct item), .name = "item", .ref = item },
		type_array(type_integer_ref(1, true), sizeof(((struct item *)0)->name)),
		type_pointer(item),
		type_array(type_integer_ref(2, true), 4),
	};

	return types[ref.id];
}

#define FIELD(name, type, ...)                                                          \
	{                                                                               \
#name, type,                                                            \
			.location = { LOCATION_SOURCE, offsetof(struct record, name) }, \
				      .space = SPACE_USER, __VA_ARGS__                  \
	}

/* Binds a request to that probe. The plan needs destroying even after a failure. */
static inline int plan_made_up(const struct expr_request *request, struct plan **plan)
{
	static const struct probe probe = { PROBE_USER, "f" };
	const struct variable variables[] = {
		FIELD(wide, type_integer(8, false)),
		FIELD(big, type_integer(8, true)),
		FIELD(item, type_pointer((struct type_ref){ &item_reader })),
		FIELD(text, type_pointer(type_integer_ref(1, true))),
		FIELD(flags, type_integer(4, false)),
		FIELD(small, type_integer(2, true)),
		FIELD(byte, type_integer(1, false)),
		{ "plain", type_integer(8, true), .is_register = true,
		  .location = { LOCATION_SOURCE, offsetof(struct record, wide) } },
		FIELD(ret, type_integer(4, true), .style = STYLE_RESULT, .at_end = true),
		FIELD(late, type_integer(8, false), .at_end = true),
	};
	scoped(scope_clear) struct scope scope = { .probe = &probe, .near = { &item_reader } };
	int err = 0;

	*plan = calloc(1, sizeof(**plan));
	if (!*plan)
		return -ENOMEM;
	(*plan)->request = request;
	scope.sources = &(*plan)->sources;
	for (size_t i = 0; !err && i < ARRAY_SIZE(variables); i++)
		err = scope_add(&scope, variables[i]);
	if (!err)
		err = plan_add(*plan, &scope);
	if (err)
		return err;
	return plan_lay_out(*plan);
}
