#include "util/bpf/load/deferred.h"

#include <bpf/btf.h>
#include <string.h>

#include "bpf_skel/core/shared.h"
#include "bpf_skel/core/values_shared.h"
#include "util/base/log.h"
#include "util/base/macros.h"
#include "util/base/scope.h"
#include "util/bpf/load/kernel_btf.h"
#include "util/bpf/load/support.h"

#define VERIFIER_LOG_SIZE (1 << 22)

/* As libbpf would have loaded it. */
struct deferred_program {
	struct bpf_program *program;
	struct program_image image;
	int btf_fd; /* the object's */
};

/* Of the object that is being loaded. libbpf has one handler of a section for all objects. */
static deferred_list *loading;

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
static void bind_session_kfunc(struct program_image *image)
{
	vec_for_each(insn, &image->insns) {
		if (insn->code != (BPF_JMP | BPF_CALL) || insn->imm != CALL_SESSION_IS_RETURN)
			continue;
		insn->src_reg = BPF_PSEUDO_KFUNC_CALL;
		insn->imm = kernel_btf_find("bpf_session_is_return", BTF_KIND_FUNC);
	}
}

static int keep_program(struct bpf_program *program, struct bpf_prog_load_opts *options,
			long cookie __attribute__((unused)))
{
	const struct program_image borrowed = {
		{ (void *)bpf_program__insns(program), bpf_program__insn_cnt(program) },
		{ (void *)options->func_info, options->func_info_cnt },
		{ (void *)options->line_info, options->line_info_cnt },
	};
	struct deferred_program *kept = vec_add(loading);

	if (!kept)
		return -ENOMEM;
	kept->program = program;
	if (program_image_copy(&kept->image, &borrowed))
		return -ENOMEM;
	bind_session_kfunc(&kept->image);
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

static void write_constants(struct program_image *image, const struct program_target *target)
{
	struct bpf_insn *first = image->insns.items;

	/* A load of 64 bits is two instructions, each with a half of the number. */
	for (struct bpf_insn *insn = first; insn + 1 < first + image->insns.count; insn++) {
		uint64_t number = (uint64_t)insn[1].imm << 32 | (uint32_t)insn->imm;
		uint64_t index = number - CONSTANT_MARK;

		if (insn->code != (BPF_LD | BPF_IMM | BPF_DW) || index >= target->constant_count)
			continue;
		insn[0].imm = (int32_t)target->constants[index];
		insn[1].imm = (int32_t)(target->constants[index] >> 32);
	}
}

static const struct deferred_program *find_kept(const deferred_list *list,
						const struct bpf_program *program)
{
	vec_for_each(kept, list) {
		if (kept->program == program)
			return kept;
	}
	return NULL;
}

static int add_generated(const deferred_list *list, const struct generated_code *generated,
			 struct program_image *image)
{
	const struct deferred_program *library = find_kept(list, generated->library);
	scoped(linker_clear) struct linker linker = { image, library ? &library->image : NULL,
						      generated->btf };

	for (enum stage stage = 0; stage < STAGES; stage++) {
		const struct code *function = &generated->stages[stage];

		if (!function->insns.count)
			linker_drop_calls(image, CALL_EVALUATE + stage);
		else if (linker_has_call(image, CALL_EVALUATE + stage) &&
			 linker_add(&linker, CALL_EVALUATE + stage, function))
			return -ENOMEM;
	}
	return 0;
}

static int load_image(const struct deferred_program *kept, const struct program_image *image,
		      const struct program_target *target)
{
	autofree char *log = log_is_verbose() ? calloc(1, VERIFIER_LOG_SIZE) : NULL;
	LIBBPF_OPTS(bpf_prog_load_opts, options);
	int fd;

	options.prog_btf_fd = kept->btf_fd;
	options.func_info = image->functions.items;
	options.func_info_cnt = image->functions.count;
	options.func_info_rec_size = sizeof(*image->functions.items);
	options.line_info = image->lines.items;
	options.line_info_cnt = image->lines.count;
	options.line_info_rec_size = sizeof(*image->lines.items);
	options.expected_attach_type = target->attach_type;
	options.attach_btf_id = target->btf_id;
	/* The kernel has one field for both kinds of owner. */
	options.attach_btf_obj_fd = target->owner_fd;
	options.log_buf = log;
	options.log_size = log ? VERIFIER_LOG_SIZE : 0;
	fd = bpf_prog_load(target->type, bpf_program__name(kept->program), "Dual BSD/GPL",
			   image->insns.items, image->insns.count, &options);
	if (fd < 0 && log)
		log_verbatim("%s", log);
	return fd;
}

int deferred_load(const deferred_list *list, const struct bpf_program *program,
		  const struct program_target *target, const struct generated_code *generated)
{
	const struct deferred_program *kept = find_kept(list, program);
	scoped(program_image_clear) struct program_image image = {};

	if (!kept)
		return -ENOENT;
	if (program_image_copy(&image, &kept->image))
		return -ENOMEM;
	write_constants(&image, target);
	if (generated && add_generated(list, generated, &image))
		return -ENOMEM;
	return load_image(kept, &image, target);
}

void deferred_clear(deferred_list *list)
{
	vec_for_each(kept, list)
		program_image_clear(&kept->image);
	vec_free(list);
}
