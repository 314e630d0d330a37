/* The text of "check". */
#include "util/base/text.h"
#include "util/model/check.h"
#include "util/render/common/writers.h"

#define NAME_WIDTH 16

static void write_ability(FILE *out, const struct ability *ability)
{
	if (ability->heading)
		fprintf(out, "\n%s\n", ability->heading);
	fprintf(out, "  %-*s %-4s ", NAME_WIDTH, ability->name, ability->problem ? "no" : "yes");
	text_print(out, 0, ability->problem ?: ability->use);
	fputc('\n', out);
}

int check_text_write(FILE *out, const struct document *document)
{
	const struct check_result *check = document->check;

	fprintf(out, "Linux %s, user id %u\n", check->kernel, check->user);
	vec_for_each(ability, &check->abilities)
		write_ability(out, ability);
	if (check->default_probe)
		fprintf(out, "\nProbe for latency -b: %s, since %s\n", check->default_probe,
			check->default_probe_reason);
	fputs("\nLeftovers of killed runs: ", out);
	if (check->user)
		fputs("not looked for; \"sudo ptool check\" clears them\n", out);
	else if (check->cleared_runs)
		fprintf(out, "cleared those of %d\n", check->cleared_runs);
	else
		fputs("none cleared\n", out);
	return 0;
}
