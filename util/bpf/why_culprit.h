/* Names whoever the kernel's records blame for a place. */
#pragma once

#include "bpf_skel/core/why_shared.h"
#include "util/model/place.h"

/* Fills an empty culprit, which then owns its name. It has no stacks yet. */
int culprit_from_actor(struct culprit *by, const struct actor *actor);
int culprit_from_limit(struct culprit *by, const struct limit_record *limit);

/* Drops the frames of the task that an interrupt happened to land on. */
void culprit_drop_bystander(struct culprit *by);

void culprit_clear(struct culprit *by);
