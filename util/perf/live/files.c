#include "util/perf/live/files.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/text.h"
#include "util/symbols/elf_dwarf.h"
#include "util/symbols/symtab.h"
#include "util/sys/root.h"
#include "util/sys/sys.h"
#include "util/sys/tasks.h"

/* In the kernel's own encoding of a device. */
#define MINOR_BITS 20

/* With so many files open, others are opened only when a stack needs them. */
#define OPENED_AHEAD_MAX 512

/* A file that has not been needed for so long is closed, even if its process lives. */
#define IDLE_NS (600 * NS_PER_SEC)

/* One that has given names is kept a little longer, since reading it again is costly. */
#define NAMED_GRACE_NS (10 * NS_PER_SEC)

struct live_file {
	uint64_t id;
	pid_t user; /* the last process that mapped it, or whose stack was in it */
	uint64_t used_ns;
	uint64_t rewritten_ns; /* an older mapping had other contents */
	bool is_missing; /* it was sought in vain, and nobody has mapped it since */
	struct elf_file *elf; /* or NULL */
	struct map names; /* a frame_list for each offset that was asked for */
};

uint64_t live_file_id(uint32_t major, uint32_t minor, uint64_t inode)
{
	return (uint64_t)(major << MINOR_BITS | minor) << 32 | (uint32_t)inode;
}

static uint64_t id_of(const struct stat *status)
{
	return live_file_id(major(status->st_dev), minor(status->st_dev), status->st_ino);
}

static bool leads_to(const char *path, const struct live_file *file)
{
	uint32_t device = file->id >> 32;

	return path &&
	       path_is_inode(path, makedev(device >> MINOR_BITS, device & ((1 << MINOR_BITS) - 1)),
			     file->id);
}

static void free_names(void *names)
{
	frames_clear(names);
	free(names);
}

static void close_file(struct live_files *files, struct live_file *file)
{
	if (file->elf)
		files->opened--;
	elf_file_close(take_ptr(file->elf));
	map_clear(&file->names, free_names);
}

static void note_opened(struct live_files *files, const struct live_file *file)
{
	/* Inlined functions are not worth holding a run up for. */
	elf_file_keep_dwarf_local(file->elf);
	files->opened++;
}

static bool open_path(struct live_files *files, struct live_file *file, const char *root,
		      const char *path)
{
	if (!leads_to(path, file) || elf_file_open_live(root, path, &file->elf))
		return false;
	note_opened(files, file);
	return true;
}

static bool open_in_root(struct live_files *files, struct live_file *file, const char *root,
			 const char *path)
{
	autofree char *within = root ? text_format("%s%s", root, path) : NULL;

	return open_path(files, file, root, within);
}

/* The links in map_files reach even a file that is deleted. */
static bool open_through_user(struct live_files *files, struct live_file *file,
			      const struct mapping *mapping)
{
	pid_t tid = tasks_living_thread(file->user);
	autofree char *root = text_format("/proc/%d/root", tid);
	autofree char *link = text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
					  mapping->start, mapping->end);

	return open_in_root(files, file, root, binary_path(mapping->binary)) ||
	       open_path(files, file, root, link);
}

/* The process has exited, but its container may have others. */
static bool open_in_any_root(struct live_files *files, struct live_file *file, const char *path)
{
	scoped(roots_clear) root_list roots = {};

	roots_list_others(&roots);
	vec_for_each(root, &roots) {
		if (open_in_root(files, file, *root, path))
			return true;
	}
	return false;
}

static bool share_probed(struct live_files *files, struct live_file *file)
{
	vec_for_each(probed, &files->probes->files) {
		if (file->rewritten_ns || id_of(elf_file_status(probed->elf)) != file->id)
			continue;
		file->elf = elf_file_share(probed->elf);
		note_opened(files, file);
		return true;
	}
	return false;
}

/* When the file was last written, on the clock of mappings; 0 if its time says nothing. */
static uint64_t last_written_ns(const struct elf_file *elf)
{
	const struct timespec *written = &elf_file_status(elf)->st_mtim;
	uint64_t age_ns =
		clock_read_ns(CLOCK_REALTIME) - (written->tv_sec * NS_PER_SEC + written->tv_nsec);
	uint64_t now_ns = clock_now_ns();

	return age_ns < now_ns ? now_ns - age_ns : 0;
}

static void open_file(struct live_files *files, struct live_file *file,
		      const struct mapping *mapping)
{
	const char *path = binary_path(mapping->binary);

	if (share_probed(files, file) || open_through_user(files, file, mapping))
		return;
	/* With no process to hold it, it may have been written anew, or its inode used again. */
	if (open_path(files, file, NULL, path) || open_in_any_root(files, file, path))
		file->rewritten_ns = MAX(file->rewritten_ns, last_written_ns(file->elf));
	else
		file->is_missing = true;
}

static struct live_file *use_file(struct live_files *files, pid_t pid, const struct binary *binary)
{
	uint64_t id = binary->identity.inode;
	struct live_file *file = map_get_or_add(&files->by_id, id, sizeof(*file));

	if (!file)
		return NULL;
	file->id = id;
	file->user = pid;
	file->used_ns = clock_now_ns();
	return file;
}

static bool was_rewritten(const struct elf_file *elf)
{
	const struct stat *then = elf_file_status(elf);
	struct stat now;

	return fstat(elf_file_descriptor(elf), &now) == 0 &&
	       (now.st_size != then->st_size ||
		memcmp(&now.st_mtim, &then->st_mtim, sizeof(now.st_mtim)) != 0);
}

int live_files_note(struct live_files *files, pid_t pid, const struct mapping *mapping)
{
	struct live_file *file = map_get(&files->by_id, mapping->binary->identity.inode);
	bool is_new = !file || file->is_missing;

	if (file && file->elf && mapping->born && was_rewritten(file->elf)) {
		close_file(files, file);
		file->rewritten_ns = mapping->born;
	}
	if (!files->is_watched(files->context, pid))
		return 0;
	file = use_file(files, pid, mapping->binary);
	if (!file)
		return fail_nomem();
	file->is_missing = false;
	if (is_new && files->opened < OPENED_AHEAD_MAX &&
	    !leads_to(binary_path(mapping->binary), file))
		open_through_user(files, file, mapping);
	return 0;
}

struct elf_file *live_files_open(struct live_files *files, pid_t pid, const struct mapping *mapping)
{
	struct live_file *file = map_get(&files->by_id, mapping->binary->identity.inode);
	bool is_other_user = file && file->user != pid;

	file = use_file(files, pid, mapping->binary);
	if (!file)
		return NULL;
	if (!file->elf && (!file->is_missing || is_other_user))
		open_file(files, file, mapping);
	return mapping->born && mapping->born < file->rewritten_ns ? NULL : file->elf;
}

static int add_offset(const struct binary *binary, uint64_t offset, frame_list *frames)
{
	autofree char *name = text_format("%s+0x%" PRIx64, binary->name, offset);

	return name ? frames_add(frames, name) : fail_nomem();
}

static int add_function(const char *symbol, const char *remark, frame_list *frames)
{
	autofree char *readable = frame_name(symbol);
	autofree char *name = readable ? text_format("%s%s", readable, remark) : NULL;

	return name ? frames_add(frames, name) : fail_nomem();
}

/*
 * Nearly every stack passes through the C library. Its DWARF takes a tenth of a second to unpack,
 * in the middle of a run, and shows only how its wrappers are written.
 */
static bool is_c_library(const struct binary *binary)
{
	return text_starts_with(binary->name, "libc.so") ||
	       text_starts_with(binary->name, "ld-linux");
}

static int add_functions(const struct binary *binary, struct elf_file *elf, uint64_t offset,
			 frame_list *frames)
{
	const struct symbol *symbol = elf_file_symbol_at(elf, offset);
	const char *inlined[INLINES_MAX];
	size_t count = is_c_library(binary) ? 0 : elf_inlines_at(elf, offset, inlined);

	for (size_t i = 0; i < count; i++) {
		if (add_function(inlined[i], INLINED_SUFFIX, frames))
			return -ENOMEM;
	}
	if (!symbol)
		return add_offset(binary, offset, frames);
	return add_function(symbol->name, "", frames);
}

int live_files_name(struct live_files *files, const struct binary *binary, struct elf_file *elf,
		    uint64_t offset, frame_list *frames)
{
	struct live_file *file = map_get(&files->by_id, binary->identity.inode);
	frame_list *names;
	int err;

	if (!elf)
		return add_offset(binary, offset, frames);
	if (!file || file->elf != elf)
		return add_functions(binary, elf, offset, frames);
	names = map_get(&file->names, offset);
	if (names)
		return frames_copy(frames, names);
	names = map_add_zeroed(&file->names, offset, sizeof(*names));
	if (!names)
		return -ENOMEM;
	err = add_functions(binary, elf, offset, names);
	if (err)
		return err;
	return frames_copy(frames, names);
}

static bool is_needed(const struct live_file *file, uint64_t since_ns)
{
	if (file->used_ns + (file->names.count ? NAMED_GRACE_NS : 0) >= since_ns)
		return true;
	if (!file->elf || (file->names.count && since_ns - file->used_ns > IDLE_NS))
		return false;
	return kill(file->user, 0) == 0 || errno == EPERM;
}

struct file_sweep {
	struct live_files *files;
	uint64_t since_ns;
};

static bool drop_if_unneeded(void *context, void *file)
{
	const struct file_sweep *sweep = context;

	if (is_needed(file, sweep->since_ns))
		return false;
	close_file(sweep->files, file);
	free(file);
	return true;
}

void live_files_forget(struct live_files *files, uint64_t time_ns)
{
	map_remove_if(&files->by_id, drop_if_unneeded, &(struct file_sweep){ files, time_ns });
}

void live_files_clear(struct live_files *files)
{
	map_for_each(entry, &files->by_id)
		close_file(files, entry->value);
	map_clear(&files->by_id, free);
}
