/* Names whoever the kernel's records blame for a place. */
#pragma once

#include "bpf_skel/core/why_shared.h"
#include "util/model/place.h"

/* Fills an empty culprit, which then owns its name. It has no stacks yet. */
int culprit_from_actor(struct culprit *by, const struct actor *actor);
int culprit_from_limit(struct culprit *by, const struct limit_record *limit);

/* For a waker in an interrupt, drops all about the task that the interrupt happened to land on. */
int culprit_drop_bystander(struct culprit *by);

void culprit_clear(struct culprit *by);
