#include "util/probe/probe.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/scope.h"

struct probe *probe_set_add(struct probe_set *set, enum probe_kind kind, const char *name)
{
	autofree char *copy = strdup(name);
	struct probe *probe = copy ? vec_add(&set->probes) : NULL;

	if (!probe) {
		fail_nomem();
		return NULL;
	}
	probe->kind = kind;
	probe->name = take_ptr(copy);
	return probe;
}

struct kernel_site *probe_add_kernel_site(struct probe *probe, const struct symbol *symbol)
{
	struct kernel_site *site = vec_add(&probe->kernel_sites);

	if (!site)
		return NULL;
	*site = (struct kernel_site){ .address = symbol->address,
				      .size = symbol->size,
				      .symbol = strdup(symbol->name),
				      .module = symbol->module ? strdup(symbol->module) : NULL };
	if (site->symbol && (site->module || !symbol->module))
		return site;
	fail_nomem();
	return NULL;
}

size_t pair_event_arguments(const struct pair_event *event)
{
	size_t most = 0;

	vec_for_each(location, &event->locations)
		most = MAX(most, location->arguments.count);
	return most;
}

static void pair_event_clear(struct pair_event *event)
{
	free(event->name);
	free(event->key);
	vec_for_each(location, &event->locations)
		free(location->path);
	vec_free(&event->locations);
}

void probe_drop_kernel_site(struct probe *probe, size_t index)
{
	struct kernel_site *site = &probe->kernel_sites.items[index];

	free(site->symbol);
	free(site->module);
	memmove(site, site + 1, (--probe->kernel_sites.count - index) * sizeof(*site));
}

static void probe_clear(struct probe *probe)
{
	while (probe->kernel_sites.count)
		probe_drop_kernel_site(probe, probe->kernel_sites.count - 1);
	vec_free(&probe->kernel_sites);
	vec_for_each(site, &probe->user_sites)
		free(site->path);
	vec_free(&probe->user_sites);
	free(probe->name);
	free(probe->glob);
	free(probe->path);
	pair_event_clear(&probe->begin);
	pair_event_clear(&probe->end);
}

void probe_set_drop(struct probe_set *set, size_t index)
{
	struct probe *probe = &set->probes.items[index];

	probe_clear(probe);
	memmove(probe, probe + 1, (--set->probes.count - index) * sizeof(*probe));
}

void probe_set_drop_last(struct probe_set *set)
{
	probe_set_drop(set, set->probes.count - 1);
}

void probe_set_clear(struct probe_set *set)
{
	vec_for_each(probe, &set->probes)
		probe_clear(probe);
	vec_free(&set->probes);
	skipped_clear(&set->skipped);
	vec_for_each(file, &set->files) {
		elf_file_close(file->elf);
		free(file->name);
		free(file->location);
	}
	vec_free(&set->files);
}
