#include "util/probe/suggest.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/text.h"

#define EDITS_MAX 3
#define LETTERS_PER_EDIT 4

void suggestions_offer(struct suggestions *near, const char *name, const char *shown)
{
	unsigned int limit = MIN(MAX(strlen(near->typed) / LETTERS_PER_EDIT, 1), EDITS_MAX);
	unsigned int distance;

	if (near->count)
		limit = near->distance;
	distance = text_distance(near->typed, name, limit);
	if (distance > limit || strlen(shown) >= SUGGESTION_SIZE)
		return;
	if (distance < limit)
		near->count = 0;
	near->distance = distance;
	for (size_t i = 0; i < near->count; i++) {
		if (strcmp(near->names[i], shown) == 0)
			return;
	}
	if (near->count < SUGGESTIONS_MAX)
		snprintf(near->names[near->count++], SUGGESTION_SIZE, "%s", shown);
}

const char *suggestions_text(struct suggestions *near, const char *otherwise)
{
	char *end = stpcpy(near->text, "did you mean ");

	for (size_t i = 0; i < near->count; i++) {
		if (i > 0)
			end = stpcpy(end, i + 1 < near->count ? ", " : " or ");
		end = stpcpy(end, near->names[i]);
	}
	stpcpy(end, "?");
	return near->count ? near->text : otherwise;
}
