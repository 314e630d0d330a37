/*
 * libFuzzer's target for expressions: parses a line each for --if, --by and --show, binds them to a
 * made-up probe, and runs the code that comes of that.
 */
#include "tests/expr/machine.h"
#include "util/expr/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *name_cgroup(void *context __attribute__((unused)), uint64_t id __attribute__((unused)))
{
	return NULL;
}

static char *name_symbol(void *context __attribute__((unused)),
			 uint32_t pid __attribute__((unused)),
			 uint64_t address __attribute__((unused)))
{
	return NULL;
}

static void run_plan(const struct plan *plan)
{
	static const struct engine_namer namer = { name_cgroup, name_symbol };
	static struct machine machine;
	static struct world world;
	scoped(value_list_clear) value_list values = {};
	scoped(group_clear) struct group group = {};

	machine.plan = plan;
	world_fill(&world);
	if (run_call_in(&machine, &world) <= 0)
		return;
	format_group(plan, 0, machine.group, machine.block, &namer, &group);
	format_shown(plan, 0, machine.block, &namer, &values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autofree char *text = strndup((const char *)data, size);
	scoped(expr_request_clear) struct expr_request request = {};
	guarded(plan_destroy) struct plan *plan = NULL;
	char *rest = text;

	/* This would read the types of the machine's kernel. */
	if (!text || strstr(text, "current"))
		return 0;
	for (enum expr_use use = 0; rest; use = (use + 1) % EXPR_USES) {
		const char *line = strsep(&rest, "\n");

		if (*line && expr_request_set(&request, use, line))
			return 0;
	}
	if (plan_made_up(&request, &plan) == 0)
		run_plan(plan);
	return 0;
}
