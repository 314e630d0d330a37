/* Plays made-up events into a sink, as the ftrace engine would, and captures what a sink writes. */
#pragma once

#include "tests/unit/unit.h"

#include <stdio.h>

#include "util/base/file.h"
#include "util/base/macros.h"
#include "util/model/sink.h"
#include "util/sys/outfile.h"

#define PLAYER_DEPTH 64

/* A task, with its open calls. A test moves it by setting cpu. */
struct player {
	struct sink *sink;
	struct task task;
	uint32_t cpu;
	uint32_t depth;
	struct call_event open[PLAYER_DEPTH];
};

static inline void play(struct player *player, struct event event)
{
	event.task = event.type == EVENT_LOSS ? NULL : &player->task;
	event.cpu = player->cpu;
	assert_int_equal(player->sink->ops->event(player->sink, &event), 0);
}

static inline void enter_call(struct player *player, uint64_t ns, struct call_event call)
{
	call.depth = player->depth;
	call.start_ns = ns;
	play(player, (struct event){ EVENT_ENTER, .time_ns = ns, .call = call });
	call.arguments = NULL;
	call.caller = NULL;
	player->open[player->depth++] = call;
}

static inline void enter(struct player *player, uint64_t ns, const struct function *function)
{
	enter_call(player, ns, (struct call_event){ function });
}

static inline void end_call(struct player *player, uint64_t ns, enum event_type type)
{
	struct call_event call = player->open[--player->depth];

	call.duration_ns = type == EVENT_RETURN ? ns - call.start_ns : 0;
	play(player, (struct event){ type, .time_ns = ns, .call = call });
}

static inline void leave(struct player *player, uint64_t ns)
{
	end_call(player, ns, EVENT_RETURN);
}

static inline void leave_with(struct player *player, uint64_t ns, uint64_t value)
{
	player->open[player->depth - 1].has_value = true;
	player->open[player->depth - 1].value = value;
	leave(player, ns);
}

static inline void leaf(struct player *player, uint64_t ns, const struct function *function,
			uint64_t duration_ns)
{
	enter(player, ns, function);
	leave(player, ns + duration_ns);
}

static inline void wake(struct player *player, uint64_t ns, uint64_t away_ns)
{
	play(player, (struct event){ EVENT_OFF_CPU, .time_ns = ns, .call.duration_ns = away_ns });
}

static inline void end_task(struct player *player)
{
	play(player, (struct event){ EVENT_TASK_END });
}

struct capture {
	struct outfile *file;
	char folder[32];
	char path[40];
	char *text;
};

static inline struct outfile *capture_open(struct capture *capture)
{
	*capture = (struct capture){ .folder = "/tmp/ptool-unit-XXXXXX" };
	assert_non_null(mkdtemp(capture->folder));
	snprintf(capture->path, sizeof(capture->path), "%s/out", capture->folder);
	assert_int_equal(outfile_open(capture->path, OUTFILE_GROWING, &capture->file), 0);
	return capture->file;
}

/* All that was written so far. */
static inline const char *captured(struct capture *capture)
{
	free(capture->text);
	assert_int_equal(outfile_commit(capture->file), 0);
	assert_int_equal(file_read(capture->path, &capture->text, NULL), 0);
	return capture->text;
}

static inline const char *captured_last(struct capture *capture, struct sink *sink)
{
	if (sink->ops->snapshot)
		assert_int_equal(sink->ops->snapshot(sink, &(struct result){}, true), 0);
	return captured(capture);
}

static inline void capture_close(struct capture *capture)
{
	outfile_close(capture->file);
	free(capture->text);
	unlink(capture->path);
	rmdir(capture->folder);
}
