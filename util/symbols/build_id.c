#include "util/symbols/build_id.h"

#include <elf.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"

struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
	struct build_id id = { .size = MIN(size, BUILD_ID_MAX) };

	memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text hex = {};

	for (size_t i = 0; i < MIN(id->size, BUILD_ID_MAX); i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

static size_t significant_size(const struct build_id *id)
{
	size_t size = MIN(id->size, BUILD_ID_MAX);

	while (size && !id->bytes[size - 1])
		size--;
	return size;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	size_t size = significant_size(a);

	return size == significant_size(b) && memcmp(a->bytes, b->bytes, size) == 0;
}

/* sysfs gives bare notes, with no ELF file around them for libdw to read. */
static bool build_id_from_notes(const void *notes, size_t size, struct build_id *id)
{
	const char *bytes = notes;
	Elf32_Nhdr note;

	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		uint64_t name = at + sizeof(note), value;

		memcpy(&note, bytes + at, sizeof(note));
		value = name + roundup((uint64_t)note.n_namesz, 4);
		if (value + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name, ELF_NOTE_GNU, note.n_namesz) == 0) {
			*id = build_id_from_bytes(bytes + value, note.n_descsz);
			return true;
		}
		at = value + roundup((uint64_t)note.n_descsz, 4);
	}
	return false;
}

int build_id_of_kernel(const char *module, struct build_id *id)
{
	char path[PATH_MAX] = "/sys/kernel/notes";
	autofree char *notes = NULL;
	size_t size;
	int err;

	if (module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	err = file_read(path, &notes, &size);
	if (err)
		return err;
	if (!build_id_from_notes(notes, size, id))
		return fail(ENOENT, "%s has no build id", path);
	return 0;
}
