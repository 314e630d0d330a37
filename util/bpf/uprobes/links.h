/* Attaching a batch of uprobes, by each of the methods. The keeper does that. */
#pragma once

#include "util/bpf/uprobes/uprobes.h"

/* Zeroed is empty. */
typedef VEC(int) descriptor_list;

/* Appends the descriptors that keep the batch attached, even if it fails. Close the last first. */
int uprobe_batch_attach(const struct object *object, enum uprobe_method method,
			const struct uprobe_batch *batch, descriptor_list *held);

/*
 * For UPROBES_IN_TASKS. Whenever a process gets or loses its event, the kernel visits each mapping
 * of the file for each uprobe, unless the event is open for all tasks. If that would take long,
 * this opens it so, and returns the descriptor, to close after the others; else a negative number.
 */
int uprobe_batch_widen(const struct object *object, const struct uprobe_batch *batch);

/* Records why the kernel refused a uprobe, with the remedy, and returns the error. */
int uprobe_link_failure(int error, const struct uprobe *uprobe);

/* A link, or a negative errno with no message recorded. */
int uprobe_link_multi(const struct uprobe_batch *batch);

/* Whether the kernel can do UPROBES_IN_TASKS. */
bool uprobe_events_follow_tasks(void);
