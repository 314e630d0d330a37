/*
 * The one search for separate debug files: by build id and by link, in the target's root and then
 * in ptool's, in perf's cache, and last on debuginfod. libdw's own search is not used: it knows no
 * other root, and it opens whatever a link names, a FIFO or a device too.
 */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "util/base/log.h"
#include "util/base/macros.h"
#include "util/base/text.h"
#include "util/symbols/build_cache.h"
#include "util/symbols/debuginfod.h"
#include "util/symbols/elf_private.h"
#include "util/sys/root.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* Symbols of another build would put uprobes in the middle of instructions. */
static bool same_build(const struct debug_query *query, const struct elf_file *debug)
{
	const uint8_t *contents;
	size_t size;

	if (query->build_id.size)
		return build_id_equal(&query->build_id, &debug->build_id);
	contents = elf_file_contents(debug, &size);
	return query->crc == crc32_z(0, contents, size);
}

/* root may be NULL. Frees path. */
static struct elf_file *try_path(const struct debug_query *query, const char *root, char *path)
{
	guarded(elf_file_close) struct elf_file *debug = NULL;
	autofree char *wanted = path, *resolved = NULL;

	if (!wanted || (root && root_resolve(root, wanted, &resolved)) ||
	    elf_file_open(root, resolved ?: wanted, &debug))
		return NULL;
	if (!query->suits(debug) || !same_build(query, debug))
		return NULL;
	log_verbose("%s has the debug file %s", query->file->location, debug->path);
	return take_ptr(debug);
}

static struct elf_file *by_build_id(const struct debug_query *query, const char *root)
{
	struct build_id_text id = build_id_format(&query->build_id);

	if (!query->build_id.size)
		return NULL;
	return try_path(query, root,
			text_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id.text, id.text + 2));
}

static struct elf_file *by_link(const struct debug_query *query, const char *root)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_FOLDER, "" } };
	const char *location = query->file->location;
	const char *path = root ? root_path_within(root, location) : location;
	const char *slash = strrchr(path, '/');
	struct elf_file *debug = NULL;

	if (!query->link || !slash)
		return NULL;
	if (*query->link == '/')
		return try_path(query, root, strdup(query->link));
	for (size_t i = 0; !debug && i < ARRAY_SIZE(places); i++)
		debug = try_path(query, root,
				 text_format("%s%.*s%s/%s", places[i][0], (int)(slash - path), path,
					     places[i][1], query->link));
	return debug;
}

static struct elf_file *search_under(const struct debug_query *query, const char *root)
{
	struct elf_file *debug = by_build_id(query, root);

	if (debug)
		return debug;
	return by_link(query, root);
}

static struct elf_file *in_cache(const struct debug_query *query)
{
	struct elf_file *debug;

	/*
	 * A live file can get uprobes. The cache holds any binary that was sampled, and anybody can
	 * give theirs the build id of another.
	 */
	if (query->file->fd >= 0)
		return NULL;
	debug = try_path(query, NULL, build_cache_path(&query->build_id, "debug"));
	if (debug)
		return debug;
	/* It may have the binary from before it was stripped. */
	return try_path(query, NULL, build_cache_path(&query->build_id, "elf"));
}

struct elf_file *elf_find_debug_file(const struct debug_query *query)
{
	const struct elf_file *file = query->file;
	struct elf_file *debug = NULL;

	if (file->root)
		debug = search_under(query, file->root);
	if (!debug)
		debug = search_under(query, NULL);
	if (!debug)
		debug = in_cache(query);
	if (!debug && !query->local)
		debug = try_path(
			query, NULL,
			debuginfod_fetch(SERVED_DEBUG_FILE, &query->build_id, file->location));
	return debug;
}

struct elf_file *elf_open_debug_file(const struct elf_file *file, debug_file_test *suits,
				     bool local)
{
	struct debug_query query = {
		.file = file, .build_id = file->build_id, .suits = suits, .local = local
	};

	query.link = dwelf_elf_gnu_debuglink(file->elf, &query.crc);
	return elf_find_debug_file(&query);
}

bool elf_file_is_debug_file(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_section_named(file, ".text", &header) && header.sh_type == SHT_NOBITS;
}
