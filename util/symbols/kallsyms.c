#include "util/symbols/kallsyms.h"

#include <elf.h>
#include <pthread.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/progress.h"
#include "util/base/text.h"

struct loader {
	struct symtab *table;
	const char *module; /* the table's copy of the last module's name */
	bool functions_only;
	bool has_addresses;
	module_filter *wants_module; /* if set, nothing else is kept */
	void *context;
	bool module_wanted;
};

/* strtoull() would be a third of the cost of a scan in user space. */
static char *parse_hex(char *text, uint64_t *value)
{
	uint64_t sum = 0;

	for (;; text++) {
		unsigned int digit = *text - '0', letter = (*text | 0x20) - 'a';

		if (digit > 9 && letter > 5)
			break;
		sum = sum << 4 | (digit > 9 ? letter + 10 : digit);
	}
	*value = sum;
	return text;
}

static void set_kind(struct symbol *symbol, char letter)
{
	char lower = letter | 0x20;

	if (lower == 't' || lower == 'w')
		symbol->type = STT_FUNC;
	else if (lower == 'd' || lower == 'b')
		symbol->type = STT_OBJECT;
	if (letter == 'W')
		symbol->binding = STB_WEAK;
	else if (letter != lower)
		symbol->binding = STB_GLOBAL;
}

/* "ADDRESS TYPE NAME\t[MODULE]" */
static bool parse_line(char *line, struct symbol *symbol)
{
	char *rest = parse_hex(line, &symbol->address), *module;

	if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;
	set_kind(symbol, rest[1]);
	rest += 3;
	symbol->name = rest;
	rest += strcspn(rest, "\t \r\n");
	module = *rest == '\t' || *rest == ' ' ? strchr(rest, '[') : NULL;
	*rest = '\0';
	if (module) {
		module[strcspn(module, "]\r\n")] = '\0';
		symbol->module = module + 1;
	}
	return *symbol->name;
}

int kallsyms_scan(const char *path, symbol_visitor *visit, void *context)
{
	char buffer[16384];
	autofclose FILE *file = fopen(path, "re");
	autofree char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return fail(errno, "cannot open %s: %m", path);
	/* stdio would read /proc a kilobyte at a time. */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (getline(&line, &capacity, file) > 0) {
		struct symbol symbol = {};
		int stop;

		if (!parse_line(line, &symbol))
			continue;
		stop = visit(context, &symbol);
		if (stop)
			return stop;
	}
	if (ferror(file))
		return fail(errno, "cannot read %s: %m", path);
	return 0;
}

int kallsyms_fail_hidden(void)
{
	int64_t restriction = 0;

	if (!file_read_number("/proc/sys/kernel/kptr_restrict", &restriction) && restriction > 1)
		return fail(EPERM, "the kernel hides its addresses from everyone; "
				   "run sudo sysctl kernel.kptr_restrict=1");
	return fail(EPERM, "the kernel hides its addresses from this user; "
			   "use sudo, or grant CAP_SYSLOG");
}

/* Half of a recent kernel's text symbols only mark the padding before a function. */
static bool is_function(const struct symbol *symbol)
{
	return symbol->type == STT_FUNC && !text_starts_with(symbol->name, "__pfx_") &&
	       !text_starts_with(symbol->name, "__cfi_");
}

static int enter_module(struct loader *loader, const char *name)
{
	if (loader->module && strcmp(loader->module, name) == 0)
		return 0;
	loader->module = symtab_keep(loader->table, name, strlen(name));
	loader->module_wanted = loader->wants_module && loader->wants_module(loader->context, name);
	return loader->module ? 0 : -ENOMEM;
}

static int keep_symbol(void *context, const struct symbol *line)
{
	struct loader *loader = context;
	struct symbol symbol = *line;

	/* "$x" and the like mark code and data on Arm. */
	if (line->type == STT_NOTYPE || line->name[0] == '$' ||
	    (loader->functions_only && !is_function(line)))
		return 0;
	if (line->module) {
		if (enter_module(loader, line->module))
			return -ENOMEM;
		symbol.module = loader->module;
	}
	if (loader->wants_module && !(line->module && loader->module_wanted))
		return 0;
	loader->has_addresses |= line->address != 0;
	symbol.name = symtab_keep(loader->table, line->name, strlen(line->name));
	if (!symbol.name)
		return -ENOMEM;
	return symtab_add(loader->table, &symbol);
}

static int load(const char *path, enum alias_rule rule, bool functions_only, struct symtab **result)
{
	PROGRESS_STEP(NULL, "reading the kernel's symbols");
	guarded(symtab_destroy) struct symtab *table = symtab_create();
	struct loader loader = { .table = table, .functions_only = functions_only };
	int err;

	if (!table)
		return -ENOMEM;
	err = kallsyms_scan(path, keep_symbol, &loader);
	if (err)
		return err;
	if (!table->symbols.count)
		return fail(EINVAL, "%s holds no kernel symbols; expected a copy of " KALLSYMS_PATH,
			    path);
	if (!loader.has_addresses && strcmp(path, KALLSYMS_PATH) == 0)
		return kallsyms_fail_hidden();
	if (!loader.has_addresses)
		return fail(EPERM, "every address in %s is 0; copy " KALLSYMS_PATH " with sudo",
			    path);
	symtab_sort(table, rule);
	*result = take_ptr(table);
	return 0;
}

int kallsyms_load(const char *path, enum alias_rule rule, struct symtab **table)
{
	return load(path, rule, false, table);
}

int kallsyms_parse(const char *text, enum alias_rule rule, struct symtab **result)
{
	guarded(symtab_destroy) struct symtab *table = symtab_create();
	struct loader loader = { .table = table };
	autofree char *lines = strdup(text);

	if (!table || !lines)
		return fail_nomem();
	for (char *rest = lines; rest;) {
		struct symbol symbol = {};

		if (parse_line(strsep(&rest, "\n"), &symbol) && keep_symbol(&loader, &symbol))
			return -ENOMEM;
	}
	symtab_sort(table, rule);
	*result = take_ptr(table);
	return 0;
}

int kallsyms_load_modules(module_filter *wanted, void *context, struct symtab **result)
{
	guarded(symtab_destroy) struct symtab *table = symtab_create();
	struct loader loader = {
		.table = table, .functions_only = true, .wants_module = wanted, .context = context
	};
	int err = table ? kallsyms_scan(KALLSYMS_PATH, keep_symbol, &loader) : -ENOMEM;

	if (err)
		return err;
	symtab_sort(table, ALIAS_FIRST);
	*result = take_ptr(table);
	return 0;
}

int kallsyms_shared(const struct symtab **table)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct symtab *shared;
	static bool hidden;
	int err = 0;

	pthread_mutex_lock(&lock);
	if (hidden)
		err = kallsyms_fail_hidden();
	else if (!shared)
		err = load(KALLSYMS_PATH, ALIAS_FIRST, true, &shared);
	hidden = err == -EPERM;
	*table = shared;
	pthread_mutex_unlock(&lock);
	return err;
}
