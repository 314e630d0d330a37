/* The records about tasks, which any task may have written. Private to the decoder. */
#pragma once

#include "util/ftrace/layout.h"
#include "util/ftrace/threads.h"

/* Ignores the kinds that are not about tasks. event has the record's CPU, time and flags. */
int task_records_decode(struct threads *threads, const struct layout *layout, enum record_kind kind,
			const char *record, struct event *event);
