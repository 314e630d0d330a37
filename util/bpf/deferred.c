#include "util/bpf/deferred.h"

#include <bpf/btf.h>
#include <string.h>

#include "bpf_skel/core/shared.h"
#include "util/base/log.h"
#include "util/base/macros.h"
#include "util/base/scope.h"
#include "util/bpf/support.h"

#define VERIFIER_LOG_SIZE (1 << 22)

struct records {
	void *items;
	uint32_t count;
	uint32_t size;
};

/* As libbpf would have loaded it. */
struct deferred_program {
	struct bpf_program *program;
	struct records code;
	struct records functions;
	struct records lines;
	int btf_fd; /* the object's */
};

/* Of the object that is being loaded. libbpf has one handler of a section for all objects. */
static deferred_list *loading;

static struct records copy_of(const void *items, uint32_t count, uint32_t size)
{
	struct records copy = { malloc((size_t)count * size + 1), count, size };

	if (copy.items && count)
		memcpy(copy.items, items, (size_t)count * size);
	return copy;
}

/*
 * libbpf can't be told not to load what it has relocated, so it gets a program that does nothing.
 */
static int leave_empty_program(struct bpf_program *program, struct bpf_prog_load_opts *options)
{
	struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					  { .code = BPF_JMP | BPF_EXIT } };

	options->prog_btf_fd = 0;
	options->func_info = options->line_info = NULL;
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, return_zero, ARRAY_SIZE(return_zero));
}

/* On a kernel without that kfunc, the verifier refuses the program. */
static void bind_session_kfunc(const struct records *code)
{
	struct bpf_insn *first = code->items;

	for (struct bpf_insn *insn = first; insn < first + code->count; insn++) {
		if (insn->code != (BPF_JMP | BPF_CALL) || insn->imm != CALL_SESSION_IS_RETURN)
			continue;
		insn->src_reg = BPF_PSEUDO_KFUNC_CALL;
		insn->imm = btf__find_by_name_kind(support_kernel_btf(), "bpf_session_is_return",
						   BTF_KIND_FUNC);
	}
}

static int keep_program(struct bpf_program *program, struct bpf_prog_load_opts *options,
			long cookie __attribute__((unused)))
{
	struct deferred_program *kept = vec_add(loading);

	if (!kept)
		return -ENOMEM;
	kept->program = program;
	kept->code = copy_of(bpf_program__insns(program), bpf_program__insn_cnt(program),
			     sizeof(struct bpf_insn));
	kept->functions =
		copy_of(options->func_info, options->func_info_cnt, options->func_info_rec_size);
	kept->lines =
		copy_of(options->line_info, options->line_info_cnt, options->line_info_rec_size);
	if (!kept->code.items || !kept->functions.items || !kept->lines.items)
		return -ENOMEM;
	bind_session_kfunc(&kept->code);
	kept->btf_fd = options->prog_btf_fd;
	return leave_empty_program(program, options);
}

int deferred_register(void)
{
	static int handler = -1;
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = keep_program);

	if (handler < 0)
		handler =
			libbpf_register_prog_handler("deferred", BPF_PROG_TYPE_KPROBE, 0, &options);
	return handler < 0 ? handler : 0;
}

int deferred_load_object(struct bpf_object_skeleton *skeleton, deferred_list *list)
{
	int err;

	loading = list;
	err = bpf_object__load_skeleton(skeleton);
	loading = NULL;
	vec_for_each(kept, list)
		bpf_program__unload(kept->program);
	return err;
}

static void write_constants(const struct records *code, const struct program_target *target)
{
	struct bpf_insn *first = code->items;

	/* A load of 64 bits is two instructions, each with a half of the number. */
	for (struct bpf_insn *insn = first; insn + 1 < first + code->count; insn++) {
		uint64_t number = (uint64_t)insn[1].imm << 32 | (uint32_t)insn->imm;
		uint64_t index = number - CONSTANT_MARK;

		if (insn->code != (BPF_LD | BPF_IMM | BPF_DW) || index >= target->constant_count)
			continue;
		insn[0].imm = (int32_t)target->constants[index];
		insn[1].imm = (int32_t)(target->constants[index] >> 32);
	}
}

static int load_kept(const struct deferred_program *kept, const struct program_target *target)
{
	autofree char *log = log_is_verbose() ? calloc(1, VERIFIER_LOG_SIZE) : NULL;
	struct records code = copy_of(kept->code.items, kept->code.count, kept->code.size);
	autofree struct bpf_insn *insns = code.items;
	LIBBPF_OPTS(bpf_prog_load_opts, options);
	int fd;

	if (!insns)
		return -ENOMEM;
	write_constants(&code, target);
	options.prog_btf_fd = kept->btf_fd;
	options.func_info = kept->functions.items;
	options.func_info_cnt = kept->functions.count;
	options.func_info_rec_size = kept->functions.size;
	options.line_info = kept->lines.items;
	options.line_info_cnt = kept->lines.count;
	options.line_info_rec_size = kept->lines.size;
	options.expected_attach_type = target->attach_type;
	options.attach_btf_id = target->btf_id;
	/* The kernel has one field for both kinds of owner. */
	options.attach_btf_obj_fd = target->owner_fd;
	options.log_buf = log;
	options.log_size = log ? VERIFIER_LOG_SIZE : 0;
	fd = bpf_prog_load(target->type, bpf_program__name(kept->program), "Dual BSD/GPL", insns,
			   code.count, &options);
	if (fd < 0 && log)
		log_verbatim("%s", log);
	return fd;
}

int deferred_load(const deferred_list *list, const struct bpf_program *program,
		  const struct program_target *target)
{
	vec_for_each(kept, list) {
		if (kept->program == program)
			return load_kept(kept, target);
	}
	return -ENOENT;
}

void deferred_clear(deferred_list *list)
{
	vec_for_each(kept, list) {
		free(kept->code.items);
		free(kept->functions.items);
		free(kept->lines.items);
	}
	vec_free(list);
}
