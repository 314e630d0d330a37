#include "util/symbols/kallsyms_lazy.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/symbols/kallsyms.h"

#define READ_SIZE 4096

/*
 * The kernel's own lines come first, in the order of their addresses. They are cut into pieces,
 * each of which ends with the first line of the next, since that gives its last symbol a size.
 */
struct piece {
	uint64_t address; /* from which it has the answers */
	char *text;
	struct symtab *table; /* once it is parsed */
};

struct lazy_kallsyms {
	int fd;
	char *rest; /* read, and in no piece yet */
	size_t rest_size;
	uint64_t rest_address;
	bool own_lines_ended;
	VEC(struct piece) pieces;
	struct symtab *loaded; /* once it is parsed */
	bool reading_ahead; /* then all of the above is the reader's */
	pthread_t reader;
	uint64_t ahead_address;
};

static void wait_for_reader(struct lazy_kallsyms *symbols)
{
	if (symbols->reading_ahead)
		pthread_join(symbols->reader, NULL);
	symbols->reading_ahead = false;
}

void lazy_kallsyms_close(struct lazy_kallsyms *symbols)
{
	if (!symbols)
		return;
	wait_for_reader(symbols);
	vec_for_each(piece, &symbols->pieces) {
		free(piece->text);
		symtab_destroy(piece->table);
	}
	vec_free(&symbols->pieces);
	symtab_destroy(symbols->loaded);
	free(symbols->rest);
	close_fd(&symbols->fd);
	free(symbols);
}

DEFINE_GUARD(lazy_kallsyms_close, struct lazy_kallsyms *)

/* Appends to the rest, and closes the file at its end. */
static int read_more(struct lazy_kallsyms *symbols)
{
	size_t wanted = symbols->rest_size + READ_SIZE;
	char *rest = realloc(symbols->rest, wanted + 1);
	ssize_t got = 0;

	if (!rest)
		return fail_nomem();
	symbols->rest = rest;
	while (symbols->fd >= 0 && symbols->rest_size < wanted) {
		got = TEMP_FAILURE_RETRY(
			read(symbols->fd, rest + symbols->rest_size, wanted - symbols->rest_size));
		if (got < 0)
			break;
		if (!got)
			close_fd(&symbols->fd);
		symbols->rest_size += got;
	}
	rest[symbols->rest_size] = '\0';
	return got < 0 ? fail(errno, "cannot read kallsyms: %m") : 0;
}

static char *start_of_line(char *text, char *within)
{
	char *newline = memrchr(text, '\n', within - text);

	return newline ? newline + 1 : text;
}

/* The last whole line after from that has code or data and is first at its address; or NULL. */
static char *find_cut(char *text, const char *from, char *end)
{
	for (char *line = start_of_line(text, end); line > from;) {
		char *type, *before;
		uint64_t address;

		line = start_of_line(text, line - 1);
		if (line == text)
			break;
		before = start_of_line(text, line - 1);
		address = strtoull(line, &type, 16);
		if (*type == ' ' && strchr("tTwWdDbB", type[1]) && type[2] == ' ' &&
		    type[3] != '$' && strtoull(before, NULL, 16) < address)
			return line;
	}
	return NULL;
}

/* Makes a piece of the rest up to end. The rest then starts at next. */
static int add_piece(struct lazy_kallsyms *symbols, char *end, const char *next)
{
	struct piece piece = { symbols->rest_address, symbols->rest };
	char *rest = strdup(next);

	if (!rest || vec_push(&symbols->pieces, piece)) {
		free(rest);
		return fail_nomem();
	}
	*end = '\0';
	symbols->rest = rest;
	symbols->rest_size = strlen(rest);
	symbols->rest_address = strtoull(rest, NULL, 16);
	return 0;
}

/* The lines of modules and of BPF programs have a tab. */
static int read_piece(struct lazy_kallsyms *symbols)
{
	size_t searched = symbols->rest_size;
	int err = read_more(symbols);
	char *end, *tab, *cut;

	if (err)
		return err;
	end = symbols->rest + symbols->rest_size;
	tab = memchr(symbols->rest + searched, '\t', symbols->rest_size - searched);
	if (tab || symbols->fd < 0) {
		cut = tab ? start_of_line(symbols->rest, tab) : end;
		symbols->own_lines_ended = true;
		return add_piece(symbols, cut, cut);
	}
	cut = find_cut(symbols->rest, symbols->rest + searched, end);
	return cut ? add_piece(symbols, strchrnul(cut, '\n'), cut) : 0;
}

static int read_up_to(struct lazy_kallsyms *symbols, uint64_t address)
{
	int err = 0;

	while (!err && !symbols->own_lines_ended && symbols->rest_address <= address)
		err = read_piece(symbols);
	return err;
}

/* After a failure, the lookup that needs those lines tries again and reports it. */
static void *run_reader(void *context)
{
	struct lazy_kallsyms *symbols = context;

	read_up_to(symbols, symbols->ahead_address);
	return NULL;
}

bool lazy_kallsyms_read_ahead(struct lazy_kallsyms *symbols, uint64_t address)
{
	wait_for_reader(symbols);
	symbols->ahead_address = address;
	symbols->reading_ahead = pthread_create(&symbols->reader, NULL, run_reader, symbols) == 0;
	return symbols->reading_ahead;
}

uint64_t lazy_kallsyms_address_of(struct lazy_kallsyms *symbols, const char *name)
{
	autofree char *ending = text_format(" %s\n", name);

	wait_for_reader(symbols);
	for (size_t i = 0; ending; i++) {
		char *text, *found;

		while (i == symbols->pieces.count) {
			if (symbols->own_lines_ended || read_piece(symbols))
				return 0;
		}
		text = symbols->pieces.items[i].text;
		found = strstr(text, ending);
		if (found)
			return strtoull(start_of_line(text, found), NULL, 16);
	}
	return 0;
}

int lazy_kallsyms_open(const char *path, struct lazy_kallsyms **result)
{
	guarded(lazy_kallsyms_close) struct lazy_kallsyms *symbols = calloc(1, sizeof(*symbols));

	if (!symbols)
		return fail_nomem();
	symbols->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (symbols->fd < 0)
		return fail(errno, "cannot open %s: %m", path);
	if (!lazy_kallsyms_address_of(symbols, "_stext"))
		return kallsyms_fail_hidden();
	*result = take_ptr(symbols);
	return 0;
}

static int find_in(const char *text, struct symtab **table, uint64_t address,
		   const struct symbol **symbol)
{
	int err = *table ? 0 : kallsyms_parse(text, ALIAS_PERF, table);

	*symbol = err ? NULL : symtab_find(*table, address);
	return err;
}

int lazy_kallsyms_find(struct lazy_kallsyms *symbols, uint64_t address,
		       const struct symbol **symbol)
{
	size_t low = 0, high;
	struct piece *piece;
	int err;

	wait_for_reader(symbols);
	err = read_up_to(symbols, address);
	if (err)
		return err;
	for (high = symbols->pieces.count - 1; low < high;) {
		size_t middle = high - (high - low) / 2;

		if (symbols->pieces.items[middle].address > address)
			high = middle - 1;
		else
			low = middle;
	}
	piece = &symbols->pieces.items[low];
	return find_in(piece->text, &piece->table, address, symbol);
}

int lazy_kallsyms_find_loaded(struct lazy_kallsyms *symbols, uint64_t address,
			      const struct symbol **symbol)
{
	wait_for_reader(symbols);
	while (!symbols->own_lines_ended || symbols->fd >= 0) {
		int err = symbols->own_lines_ended ? read_more(symbols) : read_piece(symbols);

		if (err)
			return err;
	}
	return find_in(symbols->rest, &symbols->loaded, address, symbol);
}
