#include "util/bpf/series/lock_names.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/symbols/kallsyms.h"

/* kallsyms has no sizes, so the last variable before a gap seems to cover the gap. */
#define VARIABLE_SIZE_MAX (UINT64_C(16) << 20)

/* The functions that take a lock for somebody else. */
static const char *const locking_functions[] = {
	"*schedule*",	      "*mutex_lock*",  "*mutex_slowlock*", "*rwsem*",	    "*rwbase_*",
	"rtlock_*",	      "*_spin_lock*",  "queued_*_lock_*",  "_raw_*_lock*",  "rt_read_lock",
	"rt_write_lock",      "*down_read*",   "*down_write*",	   "__down*",	    "down",
	"down_interruptible", "down_killable", "down_timeout",	   "*contention_*",
};

static const char *kind_of(uint32_t flags)
{
	bool has_readers = flags & (LOCK_READ | LOCK_WRITE);

	if (flags & LOCK_MUTEX)
		return "mutex";
	if (flags & LOCK_PER_CPU)
		return "percpu-rwsem";
	if (flags & LOCK_SPINS)
		return has_readers ? "rwlock" : "spinlock";
	if (has_readers)
		return "rwsem";
	return flags & LOCK_REAL_TIME ? "rt-mutex" : "semaphore";
}

static char *name_by_caller(uint32_t flags, const frame_list *stack)
{
	vec_for_each(frame, stack) {
		if (!text_matches_any(locking_functions, ARRAY_SIZE(locking_functions), *frame))
			return text_format("%s in %s", kind_of(flags), *frame);
	}
	return strdup(kind_of(flags));
}

static char *name_by_variable(const struct symbol *variable, uint64_t address)
{
	if (address == variable->address)
		return strdup(variable->name);
	return text_format("%s+%#" PRIx64, variable->name, address - variable->address);
}

int lock_name(struct lock_names *names, struct lock_identity lock, const frame_list *stack,
	      char **name)
{
	const struct symbol *symbol;

	if (!names->variables) {
		int err = kallsyms_load(KALLSYMS_PATH, ALIAS_FIRST, &names->variables);

		if (err)
			return err;
	}
	symbol = symtab_find(names->variables, lock.address);
	if (lock.flags & LOCK_OWN_MMAP)
		*name = strdup("mmap_lock");
	else if (symbol && symbol->type == STT_OBJECT && symbol->size <= VARIABLE_SIZE_MAX)
		*name = name_by_variable(symbol, lock.address);
	else
		*name = name_by_caller(lock.flags, stack);
	return *name ? 0 : fail_nomem();
}

void lock_names_clear(struct lock_names *names)
{
	symtab_destroy(take_ptr(names->variables));
}
