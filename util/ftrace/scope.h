/* Which tasks are traced: the kernel's filter, and the decoder's list that goes with it. */
#pragma once

#include "util/ftrace/decoder.h"
#include "util/ftrace/identity.h"

/* -EOPNOTSUPP if ftrace cannot pick these tasks out. */
int scope_check(const struct tasks *tasks);

/* Sets the kernel's filter, which follows new threads and children from then on. */
int scope_set_filter(const struct session *session, const struct global_ids *ids);

/* Tells the decoder who is in scope. Recording must be on, so that it sees who starts later. */
int scope_start(const struct session *session, const struct global_ids *ids,
		struct decoder *decoder);
