/* A stack, as the names of its functions. */
#pragma once

#include <stdbool.h>

#include "util/base/vec.h"

struct json_reader;
struct json_t;

/* Ends the name of a function that the compiler put into the next frame's. */
#define INLINED_SUFFIX " (inlined)"

/* Innermost first. It owns its names; zeroed is empty. */
typedef VEC(char *) frame_list;

/* Appends a copy of name. */
int frames_add(frame_list *frames, const char *name);

/* Appends copies of all the names in from. */
int frames_copy(frame_list *into, const frame_list *from);
void frames_clear(frame_list *frames);

bool frames_equal(const frame_list *a, const frame_list *b);

/* Whether the last frames have the names of tail. */
bool frames_end_with(const frame_list *frames, const frame_list *tail);

/* An array of strings. NULL if memory runs out. */
struct json_t *frames_to_json(const frame_list *frames);

/* Appends the names in the member called key, which may be absent. */
void frames_from_json(struct json_reader *reader, const char *key, frame_list *frames);
