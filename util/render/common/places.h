/* The places of --why as every format shows them: in words, and as stacks. */
#pragma once

#include "util/model/band.h"
#include "util/model/result.h"

/* As people read it, such as "waiting for a CPU". */
const char *cause_words(enum cause cause);

struct culprit_line {
	char *text; /* "woken by jbd2/vda1-8 (311) in jbd2_journal_commit_transaction" */
	uint64_t ns;
};

/* The places of a band that read the same. The texts are printable. */
struct place_line {
	char *text; /* "asleep in jbd2_log_wait_commit < ext4_sync_file, called from commit" */
	enum cause cause;
	uint64_t ns;
	VEC(struct culprit_line) culprits; /* those who ended the wait, the most time first */
};

typedef VEC(struct place_line) place_line_list;

/* Fills an empty list, the most time first. It needs clearing even after a failure. */
int place_lines_of(const struct band *band, place_line_list *lines);
void place_lines_clear(place_line_list *lines);

/* Who was to blame, without ids: "woken by cat in pipe_write". Malloc'ed; "" if nobody; or NULL. */
char *place_blame(const struct place *place);

/*
 * Adds the band's places below a node of the tree, weighted in nanoseconds. A stack has the user
 * frames and then the kernel's. Unless it was running, a frame for its cause follows, such as
 * "[sleep]", and one for its culprit.
 */
int band_stacks(const struct band *band, struct calltree *tree, uint32_t parent);

/* The stacks of the tail of every series, each below the series' label. */
int tail_stacks(const struct result *result, struct calltree *tree);
