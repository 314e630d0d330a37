/* The names of a tracepoint: the fields of its record, from its format. */
#include <string.h>

#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/expr/registers.h"
#include "util/probe/event_format.h"

static struct variable array_of(const struct tep_format_field *field)
{
	unsigned int size = is_integer_size(field->elementsize) ? field->elementsize : 1;
	struct type_ref element = type_integer_ref(size, field->flags & TEP_FIELD_IS_SIGNED);
	struct variable variable = { .type = type_array(element, 0),
				     .location = { LOCATION_SOURCE, field->offset } };

	if (field->flags & TEP_FIELD_IS_RELATIVE)
		variable.location.kind = LOCATION_RELATIVE;
	else if (field->flags & TEP_FIELD_IS_DYNAMIC)
		variable.location.kind = LOCATION_DYNAMIC;
	else
		variable.type.count = field->size / size;
	return variable;
}

static struct variable variable_of(const struct tep_format_field *field)
{
	if ((field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) ||
	    !is_integer_size(field->size))
		return array_of(field);
	return (struct variable){ .type = type_integer(field->size,
						       field->flags & TEP_FIELD_IS_SIGNED),
				  .declaration = field->type,
				  .location = { LOCATION_SOURCE, field->offset } };
}

static int add_fields(struct scope *scope, const char *name, const struct tep_event *event,
		      bool at_end)
{
	bool is_syscall =
		text_starts_with(name, "syscalls:") || text_starts_with(name, "raw_syscalls:");
	bool has_arguments = text_starts_with(name, "syscalls:sys_enter_");
	unsigned int number = 0;

	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next) {
		struct variable variable = variable_of(field);
		int err;

		variable.name = field->name;
		variable.at_end = at_end;
		variable.space = is_syscall ? SPACE_USER : SPACE_ANY;
		variable.style = strcmp(field->name, "ret") == 0 ? STYLE_RESULT : STYLE_PLAIN;
		/* Newer kernels append copies of the strings, which only ftrace gets. */
		if (has_arguments && variable.location.kind != LOCATION_SOURCE)
			continue;
		if (has_arguments && field->size == WORD_SIZE)
			err = scope_add_argument(scope, ++number, variable);
		else
			err = scope_add(scope, variable);
		if (err)
			return err;
	}
	return 0;
}

int scope_add_event(struct scope *scope, const char *event, bool at_end)
{
	scoped(event_format_clear) struct event_format format = {};
	int err = event_format_read(&format, event);

	if (err)
		return err;
	return add_fields(scope, event, format.event, at_end);
}
