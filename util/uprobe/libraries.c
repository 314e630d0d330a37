#include "util/uprobe/libraries.h"

#include <ctype.h>
#include <elf.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/sys/root.h"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define CACHE_MAX_MB 64

#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif

/* Where loaders look last. Debian's has the first two, which serve an image without a cache. */
#define DEFAULT_FOLDERS \
	"/lib/" MULTIARCH ":/usr/lib/" MULTIARCH ":/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"

/* /etc/ld.so.cache. Strings are at offsets from the header. */
struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	uint32_t count;
	uint32_t unused[6];
};

struct cache_entry {
	uint32_t flags, name, path;
	uint32_t unused[3];
};

struct library_search {
	image_list *images;
	const char *root;
	const char *name;
	bool loosely; /* name is as a user would type it, and not a file's exact name */
	image_list *named; /* or NULL */
	bool found;
};

static bool file_is_named(const char *file, const char *name)
{
	const char *rest;

	if (!text_starts_with(file, name))
		return false;
	rest = file + strlen(name);
	return !*rest || text_starts_with(rest, ".so") || (*rest == '.' && strstr(name, ".so")) ||
	       (*rest == '-' && isdigit((unsigned char)rest[1]));
}

/* musl's C library is its loader, and Alpine has a second name for it. */
static bool is_musl(const char *file)
{
	return text_starts_with(file, "ld-musl-") || text_starts_with(file, "libc.musl-");
}

bool library_is_named(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;

	if (is_musl(file) && strcmp(name, "libc") == 0)
		return true;
	return file_is_named(file, name) ||
	       (text_starts_with(file, "lib") && file_is_named(file + strlen("lib"), name));
}

int libraries_open(image_list *images, const char *root, const char *path, struct image **image)
{
	autofree char *resolved = NULL;
	int err = root ? root_resolve(root, path, &resolved) : 0;

	if (err)
		return err;
	return images_open(images, root, resolved ?: path, path, image);
}

/* Like the loader, this passes over what is missing or is for another machine. */
static int try_file(struct library_search *search, const char *path)
{
	struct image *image;
	int err = libraries_open(search->images, search->root, path, &image);

	if (err)
		return err == -ENOMEM ? err : 0;
	search->found = true;
	return search->named ? vec_push(search->named, image) : 0;
}

/* The malloc'ed path by which ptool reaches one of the search's root; or NULL. */
static char *reach(const struct library_search *search, const char *path)
{
	char *resolved;

	if (!search->root)
		return strdup(path);
	return root_resolve(search->root, path, &resolved) ? NULL : resolved;
}

static int try_folder(struct library_search *search, const char *folder)
{
	autoclosedir DIR *listing = NULL;
	autofree char *reached = NULL;
	char path[PATH_MAX];
	int err = 0;

	if (!search->loosely) {
		snprintf(path, sizeof(path), "%s/%s", folder, search->name);
		return try_file(search, path);
	}
	reached = reach(search, folder);
	listing = reached ? opendir(reached) : NULL;
	for (struct dirent *entry; !err && listing && (entry = readdir(listing));) {
		snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name);
		if (library_is_named(entry->d_name, search->name))
			err = try_file(search, path);
	}
	return err;
}

/* As realpath() would give it to a process with that root, which may be NULL. */
static char *real_path_within(const char *root, const char *path)
{
	autofree char *resolved = NULL;

	if (!root)
		return realpath(path, NULL);
	if (root_resolve(root, path, &resolved))
		return NULL;
	if (text_starts_with(resolved, root))
		return strdup(resolved + strlen(root));
	return strdup(root_path_within(root, resolved));
}

static char *expand_origin(const char *root, const char *folder, const struct image *owner)
{
	autofree char *file = NULL;
	size_t length = 0;

	if (text_starts_with(folder, "$ORIGIN"))
		length = strlen("$ORIGIN");
	else if (text_starts_with(folder, "${ORIGIN}"))
		length = strlen("${ORIGIN}");
	if (!length || !owner)
		return strdup(*folder ? folder : ".");
	/* The loader follows a link to the program, but not one by which it found a library. */
	if (owner->number == 0)
		file = real_path_within(root, owner->name);
	if (!file)
		file = strdup(owner->name);
	return file ? text_format("%s%s", dirname(file), folder + length) : NULL;
}

static int try_folders(struct library_search *search, const char *folders,
		       const struct image *owner)
{
	autofree char *copy = strdup(folders ?: "");
	int err = copy ? 0 : fail_nomem();

	for (char *rest = copy && *copy ? copy : NULL; !err && rest && !search->found;) {
		autofree char *folder = expand_origin(search->root, strsep(&rest, ":"), owner);

		err = folder ? try_folder(search, folder) : fail_nomem();
	}
	return err;
}

/* Takes every build of the library, since which one a process gets depends on the CPU. */
static int try_cache(struct library_search *search)
{
	autofree char *path = reach(search, "/etc/ld.so.cache"), *cache = NULL;
	struct cache_header header;
	struct cache_entry entry;
	const char *start;
	size_t size;
	int err = 0;

	if (search->found || !path || file_read_regular(path, CACHE_MAX_MB, &cache, &size))
		return 0;
	start = memmem(cache, size, CACHE_MAGIC, sizeof(header.magic));
	size = start ? size - (start - cache) : 0;
	if (size < sizeof(header))
		return 0;
	memcpy(&header, start, sizeof(header));
	for (size_t at = sizeof(header); !err && header.count-- && at + sizeof(entry) <= size;
	     at += sizeof(entry)) {
		memcpy(&entry, start + at, sizeof(entry));
		if (entry.name < size && entry.path < size &&
		    (search->loosely ? library_is_named(start + entry.name, search->name)
				     : strcmp(start + entry.name, search->name) == 0))
			err = try_file(search, start + entry.path);
	}
	return err;
}

static const char *path_tag(const struct image *image, int64_t tag)
{
	return image ? elf_dynamic_string(image->elf, tag, 0) : NULL;
}

/* In the order of ld.so(8). user is the file that needs the library, or NULL. */
static int find_library(struct library_search *search, const struct image *user)
{
	const struct image *program = search->images->count ? search->images->items[0] : NULL;
	int err;

	if (strchr(search->name, '/'))
		return try_file(search, search->name);
	if (!path_tag(user, DT_RUNPATH)) {
		err = try_folders(search, path_tag(user, DT_RPATH), user);
		if (err)
			return err;
		err = try_folders(search, path_tag(program, DT_RPATH), program);
		if (err)
			return err;
	}
	err = try_folders(search, search->root ? NULL : getenv("LD_LIBRARY_PATH"), program);
	if (err)
		return err;
	err = try_folders(search, path_tag(user, DT_RUNPATH), user);
	if (err)
		return err;
	err = try_cache(search);
	if (err)
		return err;
	return try_folders(search, DEFAULT_FOLDERS, NULL);
}

/* The loader reuses a library that it has already, wherever that came from. */
static int add_library(image_list *images, const char *root, const char *name,
		       const struct image *user)
{
	vec_for_each(image, images) {
		if (strcmp(path_tag(*image, DT_SONAME) ?: "", name) == 0)
			return 0;
	}
	return find_library(&(struct library_search){ images, root, name }, user);
}

int libraries_add_needed(image_list *images, size_t first, const char *root)
{
	const char *inherited = root ? NULL : getenv("LD_PRELOAD");
	autofree char *preload = strdup(inherited ?: "");
	int err = preload ? 0 : fail_nomem();
	const char *name;

	for (char *rest = preload; !err && (name = strsep(&rest, ": "));)
		err = *name ? add_library(images, root, name, NULL) : 0;
	for (size_t i = first; !err && i < images->count; i++) {
		const struct image *user = images->items[i];

		for (size_t n = 0; !err && (name = elf_dynamic_string(user->elf, DT_NEEDED, n));
		     n++)
			err = add_library(images, root, name, user);
	}
	return err;
}

int libraries_add_named(image_list *images, const char *root, const char *name, image_list *named)
{
	return find_library(&(struct library_search){ images, root, name, true, named },
			    images->count ? images->items[0] : NULL);
}
