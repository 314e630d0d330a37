/*
 * The /tmp/perf-PID.map in which a process names the code that it generates. Lines are only ever
 * added, so of those that cover an address the last is the newest.
 */
#include "util/perf/machine/binary_private.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/sys/root.h"

#define MAP_PATH "/tmp/perf-%ld.map"
#define MAP_MAX_MB 512

struct jit_map {
	struct symtab *table;
	VEC(uint64_t) reach; /* for each symbol, the highest end of it and those below it */
};

void jit_map_close(struct jit_map *map)
{
	if (!map)
		return;
	symtab_destroy(map->table);
	vec_free(&map->reach);
	free(map);
}

DEFINE_GUARD(jit_map_close, struct jit_map *)

/* The id by which a living process knows itself, which is the last of NSpid; or 0. */
static long own_id_of(pid_t pid)
{
	autofree char *path = text_format("/proc/%d/status", pid), *status = NULL;
	char *ids;

	if (!path || file_read(path, &status, NULL))
		return 0;
	ids = strstr(status, "\nNSpid:\t");
	if (!ids)
		return pid;
	*strchrnul(ids + 1, '\n') = '\0';
	return strtol(strrchr(ids, '\t'), NULL, 10);
}

static bool is_regular(const char *path)
{
	struct stat status;

	return path && lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* The malloc'ed path of the map, or NULL. */
static char *find_map(pid_t pid)
{
	long own_id = own_id_of(pid);
	autofree char *root = text_format("/proc/%d/root", pid);
	autofree char *name = text_format(MAP_PATH, own_id);
	autofree char *inside = NULL, *outside = text_format(MAP_PATH, (long)pid);

	if (own_id && root && name && root_resolve(root, name, &inside) == 0 && is_regular(inside))
		return take_ptr(inside);
	return is_regular(outside) ? take_ptr(outside) : NULL;
}

/* A line is "ADDRESS SIZE NAME", in hex. */
static int add_line(struct symtab *table, char *line)
{
	struct symbol symbol = { .type = STT_FUNC };

	symbol.address = strtoull(line, &line, 16);
	symbol.size = strtoull(line, &line, 16);
	line = text_trim(line);
	if (!symbol.size || !*line)
		return 0;
	symbol.name = symtab_keep(table, line, strlen(line));
	if (!symbol.name)
		return -ENOMEM;
	return symtab_add(table, &symbol);
}

static int read_map(struct jit_map *map, const char *path)
{
	autofree char *text = NULL;
	uint64_t reach = 0;
	int err = file_read_regular(path, MAP_MAX_MB, &text, NULL);

	for (char *rest = text; !err && rest;)
		err = add_line(map->table, strsep(&rest, "\n"));
	if (err)
		return err;
	symtab_sort(map->table, ALIAS_FIRST);
	vec_for_each(symbol, &map->table->symbols) {
		reach = MAX(reach, symbol->address + symbol->size);
		if (vec_push(&map->reach, reach))
			return -ENOMEM;
	}
	return 0;
}

int jit_map_open(pid_t pid, struct jit_map **result)
{
	guarded(jit_map_close) struct jit_map *map = NULL;
	autofree char *path = find_map(pid);
	int err;

	*result = NULL;
	if (!path)
		return 0;
	map = calloc(1, sizeof(*map));
	if (!map || !(map->table = symtab_create()))
		return fail_nomem();
	err = read_map(map, path);
	if (!err)
		*result = take_ptr(map);
	return err;
}

const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address)
{
	const struct symbol *newest = NULL;

	for (size_t i = symtab_count_up_to(map->table, address);
	     i && map->reach.items[i - 1] > address; i--) {
		const struct symbol *symbol = &map->table->symbols.items[i - 1];

		if (address - symbol->address < symbol->size &&
		    (!newest || symbol->order > newest->order))
			newest = symbol;
	}
	return newest;
}
