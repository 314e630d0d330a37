/* A call's arguments as text, in the notation of the kernel's funcgraph-args. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "util/base/macros.h"
#include "util/ftrace/decode/functions.h"
#include "util/ftrace/decode/layout.h"

#define REGISTER_SIZE sizeof(uint64_t)

/* The registers of a record that are still to be printed, and the room that is left for that. */
struct printer {
	const char *registers;
	size_t register_count;
	char *text;
	size_t room;
};

printf_like(2, 3) static void print(struct printer *printer, const char *fmt, ...)
{
	va_list args;
	size_t length;

	va_start(args, fmt);
	length = vsnprintf(printer->text, printer->room, fmt, args);
	va_end(args);
	length = MIN(length, printer->room - 1);
	printer->text += length;
	printer->room -= length;
}

static uint64_t take_register(struct printer *printer)
{
	uint64_t value = field64(printer->registers, 0);

	printer->registers += REGISTER_SIZE;
	printer->register_count--;
	return value;
}

/* Such as "(STRUCT)[0x1:0x2]". Returns false if the record ends within it. */
static bool print_words(struct printer *printer, const struct parameter *parameter, uint64_t first)
{
	print(printer, "(%s)[0x%" PRIx64, parameter->kind_name, first);
	for (size_t done = REGISTER_SIZE; done < parameter->size; done += REGISTER_SIZE) {
		if (!printer->register_count) {
			print(printer, ":...]");
			return false;
		}
		print(printer, ":0x%" PRIx64, take_register(printer));
	}
	print(printer, "]");
	return true;
}

/* Like the kernel, it prints the whole register whatever the type's width. False ends the list. */
static bool print_parameter(struct printer *printer, const struct prototype *prototype,
			    uint32_t index)
{
	const struct parameter parameter = prototype_parameter(prototype, index);
	const char *enumerator;
	uint64_t value;

	if (!printer->register_count) {
		print(printer, "...");
		return false;
	}
	value = take_register(printer);
	print(printer, "%s=", parameter.name);
	switch (parameter.kind) {
	case PARAMETER_VARIADIC:
		print(printer, "?0x%" PRIx64, value);
		break;
	case PARAMETER_SIGNED:
		print(printer, "%" PRId64, (int64_t)value);
		break;
	case PARAMETER_UNSIGNED:
		print(printer, "0x%" PRIx64, value);
		break;
	case PARAMETER_ENUM:
		print(printer, "%" PRId64, (int64_t)value);
		enumerator = prototype_enumerator(prototype, &parameter, value);
		if (enumerator)
			print(printer, " [%s]", enumerator);
		break;
	case PARAMETER_OTHER:
		return print_words(printer, &parameter, value);
	}
	return true;
}

void arguments_format(const struct prototype *prototype, const char *registers, size_t size,
		      char text[ARGUMENTS_SIZE])
{
	struct printer printer = { registers, size / REGISTER_SIZE, text, ARGUMENTS_SIZE };

	*text = '\0';
	for (uint32_t i = 0; i < prototype->count; i++) {
		if (i)
			print(&printer, ", ");
		if (!print_parameter(&printer, prototype, i))
			return;
	}
}
