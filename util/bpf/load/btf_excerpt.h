/*
 * The kernel's types that an object's programs name, as a small BTF file for libbpf to relocate
 * against. Left to itself, libbpf reads the kernel's BTF anew for each object, and searches all of
 * it for each type. The ids are not the kernel's, so no program can use bpf_core_type_id_kernel().
 */
#pragma once

struct bpf_object;

struct btf_excerpt {
	int fd;
	char path[32]; /* for btf_custom_path */
};

#define BTF_EXCERPT_NONE ((struct btf_excerpt){ .fd = -1 })

/* Call this before the object is opened. Neither function records a message. */
int btf_excerpt_open(struct btf_excerpt *excerpt);

/* Call this before the object is loaded. */
int btf_excerpt_fill(const struct btf_excerpt *excerpt, const struct bpf_object *object);

void btf_excerpt_close(struct btf_excerpt *excerpt);
