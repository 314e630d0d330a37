/* Hands the registers and stack bytes of a sample to the unwinder. */
#pragma once

#include "util/perf/machine/machine.h"
#include "util/symbols/unwind.h"

/*
 * The sample's user frames, innermost first; none if it has no copy of its stack. A frame's owner
 * is its struct binary, or NULL if nothing is mapped there.
 */
size_t user_stack_unwind(const struct recording *recording, const struct task_view *task,
			 const struct sample *sample,
			 struct unwind_frame frames[UNWIND_FRAMES_MAX]);
