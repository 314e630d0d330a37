/* "did you mean": keeps the few names, of those offered, that are nearest to what was typed. */
#pragma once

#include <stddef.h>

#define SUGGESTIONS_MAX 3
#define SUGGESTION_SIZE 160

/* Set typed, and zero the rest. */
struct suggestions {
	const char *typed;
	char names[SUGGESTIONS_MAX][SUGGESTION_SIZE];
	size_t count;
	unsigned int distance;
	char text[SUGGESTIONS_MAX * SUGGESTION_SIZE + 32];
};

/* If name is near enough, shown will be suggested. */
void suggestions_offer(struct suggestions *near, const char *name, const char *shown);

/* "did you mean a, b or c?", or else the other remedy. */
const char *suggestions_text(struct suggestions *near, const char *otherwise);
