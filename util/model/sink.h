/* A sink takes an engine's events, and either accumulates them or streams them out. */
#pragma once

#include "util/base/scope.h"
#include "util/model/event.h"
#include "util/model/result.h"

struct sink;

struct sink_ops {
	/* Optional. Called once, when set-up has succeeded. */
	int (*begin)(struct sink *sink);
	/* After an error, only EVENT_TASK_END follows. */
	int (*event)(struct sink *sink, const struct event *event);
	/* Optional. Called after each batch of events, so that output streams. */
	int (*flush)(struct sink *sink);
	/* Optional. As for an engine. The last one follows all events. */
	int (*snapshot)(struct sink *sink, struct result *result, bool last);
	void (*destroy)(struct sink *sink);
};

/* Embedded in each sink's own struct. A sink outlives its engine. */
struct sink {
	const struct sink_ops *ops;
	bool ignores_entries; /* an engine need not send it EVENT_ENTER */
};

static inline void sink_destroy(struct sink *sink)
{
	if (sink)
		sink->ops->destroy(sink);
}

DEFINE_GUARD(sink_destroy, struct sink *)
