/* BINARY:0xADDRESS: a function by the address that nm or objdump shows for it. */
#include "util/uprobe/match.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/probe/clones.h"

bool is_address(const char *typed)
{
	return strncasecmp(typed, "0x", strlen("0x")) == 0;
}

static int parse_address(const char *typed, uint64_t *address)
{
	char *end;

	errno = 0;
	*address = strtoull(typed, &end, 16);
	if (errno || *end)
		return fail(EINVAL, "'%s' is no address; expected up to 16 hex digits after 0x",
			    typed);
	return 0;
}

static int check_one_build(const image_list *named)
{
	const struct image *first = named->items[0];
	const struct build_id *id = elf_file_build_id(first->elf);

	for (size_t i = 1; i < named->count; i++) {
		if (!id->size || !build_id_equal(id, elf_file_build_id(named->items[i]->elf)))
			return fail(
				EINVAL,
				"an address holds for one build, and %s and %s differ; give one of those paths",
				first->path, named->items[i]->path);
	}
	return 0;
}

/* A uprobe within an instruction would break it, so the address must be known to start one. */
static int check_unnamed(const struct image *image, uint64_t address, struct extent *extent)
{
	const struct symbol *symbol = symtab_find(image->symbols, address);

	if (!image_extent(image, address, extent))
		return fail(ENOENT,
			    "neither symbols nor unwind tables know of a function at 0x%" PRIx64
			    " in %s; install its debug symbols",
			    address, image->name);
	if (symbol && is_cold_part(symbol->name))
		return fail(EINVAL, "0x%" PRIx64 " is in %s, which has no entry; name the function",
			    address, symbol->name);
	if (extent->start != address)
		return fail(EINVAL,
			    "0x%" PRIx64 " is within a function of %s; give its start, 0x%" PRIx64,
			    address, image->name, extent->start);
	return 0;
}

static int add_unnamed(struct user_matches *matches, const struct extent *extent)
{
	struct symbol symbol = { extent->start, extent->end - extent->start, .type = STT_FUNC };
	char name[32];

	matches->unnamed = symtab_create();
	if (!matches->unnamed)
		return -ENOMEM;
	snprintf(name, sizeof(name), "0x%" PRIx64, extent->start);
	symbol.name = symtab_keep(matches->unnamed, name, strlen(name));
	if (!symbol.name)
		return -ENOMEM;
	return symtab_add(matches->unnamed, &symbol);
}

static int find_piece(struct user_matches *matches, uint64_t address, struct user_piece *piece)
{
	const struct image *image = piece->image;
	const struct symbol *symbol = symtab_find(image->symbols, address);
	struct extent extent;
	size_t size;
	int err;

	if (!elf_file_bytes_at(image->elf, address, PF_X, &size) ||
	    (symbol && symbol->type == STT_OBJECT))
		return fail(
			ENOENT,
			"%s has no code at 0x%" PRIx64
			"; give the address that nm or objdump shows, not one of a running process",
			image->name, address);
	if (symbol && symbol->address == address && !is_cold_part(symbol->name) &&
	    (symbol->type != STT_NOTYPE || symbol->binding != STB_LOCAL)) {
		piece->symbol = symbol;
		return 0;
	}
	err = check_unnamed(image, address, &extent);
	if (!err && !matches->unnamed)
		err = add_unnamed(matches, &extent);
	if (!err)
		piece->symbol = matches->unnamed->symbols.items;
	return err;
}

static int add_piece(struct user_matches *matches, struct image *image, uint64_t address)
{
	struct user_match *function = matches->functions.items;
	struct user_piece piece = { image };
	int err = image_load(image);

	if (err)
		return err;
	err = find_piece(matches, address, &piece);
	if (err)
		return err;
	if (!function->name)
		function->name = demangle(piece.symbol->name, true) ?: strdup(piece.symbol->name);
	if (!function->name)
		return fail_nomem();
	return vec_push(&function->pieces, piece);
}

int user_match_address(const struct user_target *target, const char *typed,
		       struct user_matches *matches)
{
	uint64_t address;
	int err = parse_address(typed, &address);

	if (err)
		return err;
	err = check_one_build(&target->named);
	if (err)
		return err;
	if (!vec_add(&matches->functions))
		return -ENOMEM;
	for (size_t i = 0; !err && i < target->named.count; i++)
		err = add_piece(matches, target->named.items[i], address);
	return err;
}
