/* The latency programs and their maps, sized and loaded for one run. */
#pragma once

#include <bpf/bpf.h>

#include "bpf_skel/latency_shared.h"
#include "util/bpf/latency.h"

#include "bpf_skel/latency.skel.h"

/* A place that calls are counted for. Its position is its number in the maps. */
struct site {
	const struct probe *probe;
	const struct kernel_site *kernel; /* or NULL */
	uint64_t cookie;
};

struct latency_object {
	const struct latency_config *config;
	struct latency_bpf *skeleton;
	struct latency_settings settings;
	VEC(struct site) sites;
	uint32_t cpus; /* values in a per-CPU element */
	uint32_t generations; /* 2 if there are snapshots while it runs */
	bool plain; /* the templates without options serve */
};

/* Loads, and from then on keeps track of which tasks are watched. config must be set. */
int latency_object_load(struct latency_object *object);
void latency_object_clear(struct latency_object *object);

/* The position of the site's probe in the config. */
static inline size_t site_probe_index(const struct latency_object *object, uint32_t site)
{
	return object->sites.items[site].probe - object->config->probes->probes.items;
}

/*
 * Loads a copy of a template with a cookie, and returns its descriptor or a negative errno. options
 * has what the type of program needs.
 */
int latency_object_copy(const struct bpf_program *template, enum bpf_prog_type type,
			uint64_t cookie, struct bpf_prog_load_opts *options);
