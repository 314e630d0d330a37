/* The fields that the text of both of the kernel's tracers has, in the kernel's layout. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "util/model/event.h"

/* The kernel pads the seconds of a time to this. */
#define TRACE_SECONDS_WIDTH 5

/* Seconds, right-aligned in width columns, and microseconds: "   12.345678". */
void trace_put_time(FILE *out, uint64_t ns, int width);

/* Five letters for interrupts, rescheduling, context, preemption and migration: "d.h1.". */
void trace_put_flags(FILE *out, const struct event *event);

/* The whole line for an EVENT_LOSS. */
void trace_put_loss(FILE *out, const struct event *event);
