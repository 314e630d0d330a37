#include "util/model/engine.h"

#include <stdarg.h>
#include <stdio.h>

void engine_cut_short(struct engine *engine, const char *fmt, ...)
{
	va_list args;

	if (*engine->cut_short.text)
		return;
	va_start(args, fmt);
	vsnprintf(engine->cut_short.text, sizeof(engine->cut_short.text), fmt, args);
	va_end(args);
}
