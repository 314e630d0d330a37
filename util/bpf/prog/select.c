#include "util/bpf/prog/select.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/bpf/load/support.h"

#define SUGGESTION_EDITS 3
#define LIST_THEM "--prog all lists the loaded ones"

enum choice_kind {
	BY_ID,
	BY_NAME,
	BY_TAG,
};

struct prog_choice {
	enum choice_kind kind;
	uint32_t id;
	char text[PROG_NAME_SIZE]; /* the name, glob or tag */
	bool matched;
	char nearest[PROG_NAME_SIZE];
	unsigned int nearest_edits;
};

DEFINE_GUARD(btf__free, struct btf *)

int loaded_prog_next(uint32_t after, uint32_t *id)
{
	int err = bpf_prog_get_next_id(after, id);

	if (err == -ENOENT)
		*id = 0;
	if (err == -EPERM)
		return fail(EPERM,
			    "cannot list BPF programs without CAP_SYS_ADMIN; run ptool with sudo");
	return err && err != -ENOENT ? support_fail(err, "list BPF programs") : 0;
}

static void read_function_name(uint32_t btf_id, uint32_t type_id, struct loaded_prog *prog)
{
	guarded(btf__free) struct btf *btf = btf__load_from_kernel_by_id(btf_id);
	const struct btf_type *type = btf ? btf__type_by_id(btf, type_id) : NULL;

	prog->function_id = type_id;
	if (type)
		snprintf(prog->function, sizeof(prog->function), "%s",
			 btf__name_by_offset(btf, type->name_off));
}

int loaded_prog_open(uint32_t id, struct loaded_prog *prog)
{
	struct bpf_func_info main_function = {};
	struct bpf_prog_info info = {
		.nr_func_info = 1,
		.func_info_rec_size = sizeof(main_function),
		.func_info = (uintptr_t)&main_function,
	};
	autoclose int fd = bpf_prog_get_fd_by_id(id);
	int err = fd < 0 ? fd : bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) });

	if (err)
		return support_fail(err, "open a BPF program");
	*prog = (struct loaded_prog){
		.fd = take_fd(&fd), .id = id, .type = info.type, .jited = info.jited_prog_len
	};
	for (int i = 0; i < BPF_TAG_SIZE; i++)
		sprintf(&prog->tag[2 * i], "%02x", info.tag[i]);
	if (info.btf_id && info.nr_func_info)
		read_function_name(info.btf_id, main_function.type_id, prog);
	/* The kernel keeps 15 characters. */
	if (*prog->function && text_starts_with(prog->function, info.name))
		snprintf(prog->name, sizeof(prog->name), "%s", prog->function);
	else if (*info.name)
		snprintf(prog->name, sizeof(prog->name), "%s", info.name);
	else
		sprintf(prog->name, "tag:%s", prog->tag);
	return 0;
}

/* Both programs and links have their program's id in fdinfo, and maps have none. */
static int read_pinned_id(const char *path, uint32_t *id)
{
	autoclose int fd = bpf_obj_get(path);
	autofree char *info = NULL;
	char info_path[64];
	const char *line;
	int err;

	if (fd < 0)
		return fail(-fd, "%s; expected a program or link pinned under /sys/fs/bpf",
			    access(path, F_OK) ? "there is no such file"
					       : "nothing is pinned there");
	snprintf(info_path, sizeof(info_path), "/proc/self/fdinfo/%d", fd);
	err = file_read(info_path, &info, NULL);
	if (err)
		return err;
	line = strstr(info, "\nprog_id:");
	if (!line)
		return fail(EINVAL,
			    "what is pinned there has no program; expected a program or link");
	*id = strtoul(line + strlen("\nprog_id:"), NULL, 10);
	return 0;
}

/* Passes over "tag:", or "tag " as bpftool has it. */
static bool take_keyword(char **text, const char *keyword)
{
	size_t length = strlen(keyword);

	if (strncasecmp(*text, keyword, length) != 0 || !(*text)[length] ||
	    !strchr(": \t", (*text)[length]))
		return false;
	*text = text_trim(*text + length + 1);
	return true;
}

static int parse_choice(char *text, struct prog_choice *choice)
{
	uint64_t id = 0;
	int err;

	if (take_keyword(&text, "pinned") || strchr(text, '/'))
		return read_pinned_id(text, &choice->id);
	if (take_keyword(&text, "id") || (*text && !text[strspn(text, "0123456789")])) {
		err = parse_number(text, 1, INT32_MAX, &id);
		choice->id = id;
		return err;
	}
	choice->kind = take_keyword(&text, "tag") ? BY_TAG : BY_NAME;
	if (choice->kind == BY_NAME)
		take_keyword(&text, "name");
	else if (strlen(text) != 2 * BPF_TAG_SIZE || text[strspn(text, "0123456789abcdefABCDEF")])
		return fail(EINVAL, "expected a tag of %d hexadecimal digits", 2 * BPF_TAG_SIZE);
	if (!*text || strlen(text) >= sizeof(choice->text))
		return fail(EINVAL, "expected an id, a name, tag:HEX, a pinned path or all");
	snprintf(choice->text, sizeof(choice->text), "%s", text);
	return 0;
}

static int parse_value(const char *value, struct prog_selection *selection)
{
	autofree char *copy = strdup(value);

	if (!copy)
		return fail_nomem();
	for (char *rest = copy; rest;) {
		char *text = text_trim(strsep(&rest, ","));
		struct prog_choice choice = { .nearest_edits = SUGGESTION_EDITS + 1 };
		int err;

		if (strcasecmp(text, "all") == 0) {
			selection->all = selection->open_ended = true;
			continue;
		}
		err = parse_choice(text, &choice);
		if (err)
			return fail_context(err, "--prog '%s'", *text ? text : value);
		if (vec_push(&selection->choices, choice))
			return -ENOMEM;
		selection->open_ended |= choice.kind != BY_ID;
	}
	return 0;
}

int prog_selection_parse(const char *const *values, size_t count, struct prog_selection *selection)
{
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = parse_value(values[i], selection);
	return err;
}

/* One of the two may have been cut short by the kernel. */
static bool same_name(const char *typed, const struct loaded_prog *prog)
{
	size_t kept = BPF_OBJ_NAME_LEN - 1;

	if (strlen(typed) == kept || (!*prog->function && strlen(prog->name) == kept))
		return strncmp(typed, prog->name, kept) == 0;
	return strcmp(typed, prog->name) == 0;
}

static enum prog_match match_choice(struct prog_choice *choice, const struct loaded_prog *prog)
{
	unsigned int edits;

	if (choice->kind == BY_ID)
		return choice->id == prog->id ? PROG_NAMED : PROG_UNWANTED;
	if (choice->kind == BY_TAG)
		return strcasecmp(choice->text, prog->tag) == 0 ? PROG_NAMED : PROG_UNWANTED;
	if (strpbrk(choice->text, "*?["))
		return fnmatch(choice->text, prog->name, 0) == 0 ? PROG_AMONG_MANY : PROG_UNWANTED;
	edits = text_distance(choice->text, prog->name, SUGGESTION_EDITS);
	if (edits < choice->nearest_edits) {
		choice->nearest_edits = edits;
		snprintf(choice->nearest, sizeof(choice->nearest), "%s", prog->name);
	}
	return same_name(choice->text, prog) ? PROG_NAMED : PROG_UNWANTED;
}

enum prog_match prog_selection_match(struct prog_selection *selection,
				     const struct loaded_prog *prog)
{
	enum prog_match best = selection->all ? PROG_AMONG_MANY : PROG_UNWANTED;

	vec_for_each(choice, &selection->choices) {
		enum prog_match match = match_choice(choice, prog);

		choice->matched |= match != PROG_UNWANTED;
		if (match > best)
			best = match;
	}
	return best;
}

int prog_selection_check(const struct prog_selection *selection)
{
	vec_for_each(choice, &selection->choices) {
		if (choice->matched)
			continue;
		if (choice->kind == BY_ID)
			return fail(ENOENT, "no BPF program has the id %u; " LIST_THEM, choice->id);
		if (*choice->nearest)
			return fail(ENOENT, "no BPF program has the name '%s'; did you mean %s?",
				    choice->text, choice->nearest);
		return fail(ENOENT, "no BPF program has the %s '%s'; " LIST_THEM,
			    choice->kind == BY_TAG ? "tag" : "name", choice->text);
	}
	return 0;
}

void prog_selection_clear(struct prog_selection *selection)
{
	vec_free(&selection->choices);
}
