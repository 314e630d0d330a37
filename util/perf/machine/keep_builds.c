/* Keeps a recording's binaries in perf's build-id cache. */
#include "util/perf/machine/binary.h"

#include <fcntl.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/interrupt.h"
#include "util/base/progress.h"
#include "util/perf/data/reader.h"
#include "util/perf/machine/mapping.h"
#include "util/symbols/build_cache.h"
#include "util/symbols/kallsyms.h"

/* Looking for Ctrl-C takes a system call. */
#define RECORDS_PER_LOOK 4096

/* All that had one id. Order and time are ignored, which at worst keeps a binary too many. */
struct surveyed_process {
	struct surveyed_process *parent; /* or NULL */
	bool sampled;
	bool kept;
	VEC(struct binary *) binaries;
};

struct survey {
	struct reader reader;
	struct binaries binaries;
	struct map processes;
	bool kernel_sampled;
	struct build_cache_room room;
};

static void process_destroy(void *value)
{
	struct surveyed_process *process = value;

	vec_free(&process->binaries);
	free(process);
}

static void survey_clear(struct survey *survey)
{
	map_clear(&survey->processes, process_destroy);
	binaries_clear(&survey->binaries);
	reader_clear(&survey->reader);
}

/* NULL with the error recorded, if memory ran out. */
static struct surveyed_process *get_process(struct survey *survey, uint32_t pid)
{
	return map_get_or_add(&survey->processes, pid, sizeof(struct surveyed_process));
}

static int note_mapping(struct survey *survey, const struct record_mmap2 *record)
{
	struct surveyed_process *process = get_process(survey, record->pid);
	struct mapping mapping;
	int err;

	if (!process)
		return -ENOMEM;
	err = mapping_from_record(&survey->binaries, &record->header, &mapping);
	if (err || mapping.binary->identity.kind != BINARY_FILE ||
	    record->header.misc & PERF_RECORD_MISC_MMAP_DATA)
		return err;
	return vec_push(&process->binaries, mapping.binary);
}

static int note_fork(struct survey *survey, const struct record_task *fork)
{
	struct surveyed_process *child = get_process(survey, fork->pid);
	struct surveyed_process *parent = get_process(survey, fork->ppid);

	if (!child || !parent)
		return -ENOMEM;
	if (child != parent)
		child->parent = parent;
	return 0;
}

static int note_use(struct survey *survey, uint32_t pid)
{
	struct surveyed_process *process = get_process(survey, pid);

	if (!process)
		return -ENOMEM;
	process->sampled = true;
	return 0;
}

static int note_record(struct survey *survey, const struct record *record)
{
	const void *header = record->header;

	switch (record->header->type) {
	case PERF_RECORD_SAMPLE:
		survey->kernel_sampled |= record->sample.mode == PERF_RECORD_MISC_KERNEL;
		return note_use(survey, record->sample.pid);
	case PERF_RECORD_ITRACE_START:
		return note_use(survey, ((const struct record_thread *)header)->pid);
	case PERF_RECORD_MMAP2:
		return note_mapping(survey, header);
	case PERF_RECORD_FORK:
		return note_fork(survey, header);
	default:
		return 0;
	}
}

static int note_records(struct survey *survey)
{
	PROGRESS_STEP(&survey->reader.input.progress, "finding the binaries to keep");
	int err;

	for (uint64_t count = 0; (err = reader_next(&survey->reader)) > 0; count++) {
		if (count % RECORDS_PER_LOOK == 0 && interrupt_is_pending())
			return fail(EINTR, "interrupted");
		err = note_record(survey, &survey->reader.record);
		if (err)
			return err;
	}
	return err;
}

static int keep_part(struct build_cache_room *room, const struct binary *binary, const char *part,
		     const struct elf_file *file)
{
	size_t size;
	const uint8_t *contents = elf_file_contents(file, &size);

	if (!contents)
		return 0;
	return build_cache_add(room, &binary->identity.build_id, binary_path(binary), part,
			       contents, size);
}

/* A debug file is rebuilt or upgraded along with its binary. */
static int keep_binary(struct build_cache_room *room, struct binary *binary)
{
	guarded(elf_file_close) struct elf_file *debug = NULL;
	int err;

	if (binary->opened || !build_cache_lacks(&binary->identity.build_id, "elf"))
		return 0;
	binary_open(binary);
	if (!binary->elf)
		return 0;
	err = keep_part(room, binary, "elf", binary->elf);
	if (err)
		return err;
	debug = elf_file_open_local_debug_file(binary->elf);
	return debug ? keep_part(room, binary, "debug", debug) : 0;
}

/* A child starts with what its parent had mapped. */
static int keep_family(struct build_cache_room *room, struct surveyed_process *process)
{
	for (; process && !process->kept; process = process->parent) {
		process->kept = true;
		vec_for_each(binary, &process->binaries) {
			int err = keep_binary(room, *binary);

			if (err)
				return err;
		}
	}
	return 0;
}

static int keep_kernel(struct build_cache_room *room, const struct build_id *id)
{
	struct lazy_kallsyms *visible;
	autofree char *symbols = NULL;
	size_t size;
	int err;

	/* A copy with hidden addresses would stand in the way of a good one. */
	if (!build_cache_lacks(id, "kallsyms") || lazy_kallsyms_open(KALLSYMS_PATH, &visible))
		return 0;
	lazy_kallsyms_close(visible);
	err = file_read(KALLSYMS_PATH, &symbols, &size);
	if (err)
		return err;
	return build_cache_add(room, id, "/" PERFDATA_KERNEL_NAME, "kallsyms", symbols, size);
}

int keep_builds(const char *path)
{
	scoped(survey_clear) struct survey survey = {
		.reader = READER_NONE,
		.binaries = { .recording = &survey.reader.recording, .local_only = true },
	};
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int err =
		fd < 0 ? fail(errno, "cannot open %s: %m", path) : reader_open(&survey.reader, fd);

	if (!err)
		err = note_records(&survey);
	if (err)
		return err;
	map_for_each(entry, &survey.processes) {
		struct surveyed_process *process = entry->value;

		err = process->sampled ? keep_family(&survey.room, process) : 0;
		if (err)
			return err;
	}
	if (survey.kernel_sampled)
		err = keep_kernel(&survey.room, &survey.reader.recording.kernel_build_id);
	if (err || !survey.room.refused)
		return err;
	return fail(ENOSPC, "%zu would take ~/.debug past a tenth of its disk's free space",
		    survey.room.refused);
}
