/* The PMUs that sysfs describes, and the events and terms that each one takes. */
#include "util/perf/counters/lookup.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"

struct pmu {
	const char *root;
	const char *name;
};

struct folder {
	struct dirent **entries;
	int count;
};

/* In natural order, so that imc_2 precedes imc_10. A folder that is not there is empty. */
static struct folder folder_list(const char *path)
{
	struct folder folder = {};
	int count = scandir(path, &folder.entries, NULL, versionsort);

	folder.count = count < 0 ? 0 : count;
	return folder;
}

static void folder_clear(struct folder *folder)
{
	while (folder->count)
		free(folder->entries[--folder->count]);
	free(folder->entries);
}

struct path {
	char text[PATH_MAX];
};

static struct path pmu_path(const struct pmu *pmu, const char *folder, const char *file,
			    const char *suffix)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s/%s%s%s", pmu->root, pmu->name, folder, file,
		 suffix);
	return path;
}

/* The file's text without white space at its end, or NULL if it cannot be read. */
static char *pmu_read(const struct pmu *pmu, const char *folder, const char *file,
		      const char *suffix)
{
	char *text;

	if (file_read(pmu_path(pmu, folder, file, suffix).text, &text, NULL))
		return NULL;
	text_trim(text);
	return text;
}

/* The event's name as sysfs spells it, malloc'ed; or NULL. */
static char *find_event(const struct pmu *pmu, const char *name)
{
	scoped(folder_clear) struct folder events =
		folder_list(pmu_path(pmu, "events", "", "").text);

	/* Files with a dot say more about an event: its scale, its unit. */
	for (int i = 0; i < events.count && !strchr(name, '.'); i++) {
		if (strcasecmp(events.entries[i]->d_name, name) == 0)
			return strdup(events.entries[i]->d_name);
	}
	return NULL;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (strcmp(name, "config") == 0)
		return &attr->config;
	if (strcmp(name, "config1") == 0)
		return &attr->config1;
	return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Spreads value over the bits that a format file lists, as in "config:0-7,32-35". */
static int set_field(struct counter *counter, const char *term, char *format, uint64_t value)
{
	__u64 *word = config_word(&counter->attr, strsep(&format, ":"));
	struct cpuset bits = {};

	if (!word || !format || cpuset_parse(format, &bits) || cpuset_last(&bits) >= 64)
		return fail(EINVAL, "sysfs gives '%s' a format that ptool cannot encode", term);
	if (cpuset_count(&bits) < 64 && value >> cpuset_count(&bits))
		return fail(ERANGE, "'%s' is too large; expected at most %#llx", term,
			    (1ULL << cpuset_count(&bits)) - 1);
	if (word == &counter->attr.config)
		counter->config_given |= bits.words[0];
	*word &= ~bits.words[0];
	cpuset_for_each(bit, &bits) {
		*word |= (value & 1) << bit;
		value >>= 1;
	}
	return 0;
}

static int parse_value(const char *term, const char *text, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (errno || !isdigit((unsigned char)*text) || *end)
		return fail(EINVAL, "'%s' has the value '%s'; expected a number such as 60 or 0x3c",
			    term, text);
	return 0;
}

/* text is NULL for a term without a value, which means 1. */
static int set_term(const struct pmu *pmu, const char *term, const char *text,
		    struct counter *counter)
{
	autofree char *format = pmu_read(pmu, "format/", term, "");
	char whole_word[16] = "config:0-63";
	uint64_t value = 1;

	if (!format && text && *text && strcmp(term, "name") == 0) {
		free(counter->name);
		counter->name = strdup(text);
		if (!counter->name)
			return fail_nomem();
		return 0;
	}
	if (text) {
		int err = parse_value(term, text, &value);

		if (err)
			return err;
	}
	if (format)
		return set_field(counter, term, format, value);
	if (!text && names_find_raw(term, &value))
		return set_field(counter, term, whole_word, value);
	if (config_word(&counter->attr, term)) {
		snprintf(whole_word, sizeof(whole_word), "%.7s:0-63", term);
		return set_field(counter, term, whole_word, value);
	}
	if (strcmp(term, "period") != 0 && strcmp(term, "freq") != 0)
		return fail(EINVAL, "%s has no event or term '%s'; see events and format in %s/%s",
			    pmu->name, term, pmu->root, pmu->name);
	counter->attr.freq = strcmp(term, "freq") == 0;
	counter->attr.sample_period = value;
	if (!value)
		return fail(ERANGE, "'%s' is 0; expected a number above zero", term);
	return 0;
}

static bool gives_value(const char *terms, const char *term)
{
	for (const char *at = terms; (at = strstr(at, term)) && *at; at++) {
		if ((at == terms || at[-1] == ',') && at[strlen(term)] == '=')
			return true;
	}
	return false;
}

/* An event is a list of terms too. One with the value "?" has to be among typed_terms. */
static int set_event(const struct pmu *pmu, const char *event, const char *typed_terms,
		     struct counter *counter)
{
	autofree char *terms = pmu_read(pmu, "events/", event, "");
	autofree char *scale = pmu_read(pmu, "events/", event, ".scale");
	autofree char *unit = pmu_read(pmu, "events/", event, ".unit");
	int err = terms ? 0 : -EIO;

	for (char *rest = terms; !err && rest;) {
		char *value = text_trim(strsep(&rest, ",")), *term = strsep(&value, "=");

		if (!value || strcmp(value, "?") != 0)
			err = set_term(pmu, term, value, counter);
		else if (!gives_value(typed_terms, term))
			err = fail(EINVAL, "%s needs a value; add %s=NUMBER", event, term);
	}
	snprintf(counter->unit, sizeof(counter->unit), "%s", unit ?: "");
	counter->scale = scale ? strtod(scale, NULL) : 1;
	if (!err && !(isfinite(counter->scale) && counter->scale > 0))
		return fail(EINVAL, "sysfs gives %s the scale '%s'", event, scale ?: "");
	return err;
}

/* With events, applies those terms that name an event of the PMU; without, all the other terms. */
static int set_terms(const struct pmu *pmu, const char *terms, bool events, struct counter *counter)
{
	autofree char *copy = strdup(terms);
	int err = 0;

	if (!copy)
		return fail_nomem();
	for (char *rest = copy; !err && rest && *rest;) {
		char *value = strsep(&rest, ","), *term = strsep(&value, "=");
		autofree char *event = value ? NULL : find_event(pmu, term);

		if (event && events)
			err = set_event(pmu, event, terms, counter);
		else if (!event && !events)
			err = set_term(pmu, term, value, counter);
	}
	return err;
}

static int read_cpus(const struct pmu *pmu, struct counter *counter)
{
	struct path path = pmu_path(pmu, "", "cpumask", "");

	counter->uncore = access(path.text, F_OK) == 0;
	if (!counter->uncore)
		path = pmu_path(pmu, "", "cpus", "");
	counter->has_cpus = access(path.text, F_OK) == 0;
	if (!counter->has_cpus)
		return 0;
	return cpuset_read(path.text, &counter->cpus);
}

static int add_event(const struct pmu *pmu, const char *terms, counter_list *list)
{
	struct counter *counter = vec_add(list);
	int64_t type;
	int err;

	if (!counter)
		return -ENOMEM;
	err = file_read_number(pmu_path(pmu, "", "type", "").text, &type);
	if (err)
		return err;
	counter->attr.type = type;
	counter->scale = 1;
	snprintf(counter->pmu, sizeof(counter->pmu), "%.63s", pmu->name);
	err = read_cpus(pmu, counter);
	if (err)
		return err;
	/* Events first, so that a typed term overrides an event's, wherever it stands. */
	err = set_terms(pmu, terms, true, counter);
	if (err)
		return err;
	return set_terms(pmu, terms, false, counter);
}

static bool is_instance(const char *name, const char *family)
{
	if (!text_starts_with(family, "uncore_") && text_starts_with(name, "uncore_"))
		name += strlen("uncore_");
	if (!*family || !text_starts_with(name, family))
		return false;
	name += strlen(family);
	name += name[0] == '_' && name[1];
	return strspn(name, "0123456789") == strlen(name);
}

int pmu_add_events(const char *root, const char *pmu, const char *terms, counter_list *list)
{
	scoped(folder_clear) struct folder all = folder_list(root);
	struct pmu exact = { root, pmu };
	size_t before = list->count;
	int err = 0;

	if (access(pmu_path(&exact, "", "type", "").text, F_OK) == 0)
		return add_event(&exact, terms, list);
	for (int i = 0; !err && i < all.count; i++) {
		if (is_instance(all.entries[i]->d_name, pmu))
			err = add_event(&(struct pmu){ root, all.entries[i]->d_name }, terms, list);
	}
	if (err || list->count > before)
		return err;
	return fail(strcmp(pmu, PT_PMU) == 0 ? COUNTERS_NO_INTEL_PT : ENODEV,
		    "this machine has no PMU '%s'; %s lists those that it has", pmu, root);
}

int pmu_add_named(const char *root, const char *event, counter_list *list)
{
	scoped(folder_clear) struct folder all = folder_list(root);
	int err = 0;

	for (int i = 0; !err && i < all.count; i++) {
		struct pmu pmu = { root, all.entries[i]->d_name };
		autofree char *found = find_event(&pmu, event);

		if (found)
			err = add_event(&pmu, found, list);
	}
	return err;
}
