/* The JSON of "check". */
#include "util/model/check.h"
#include "util/model/result_json.h"
#include "util/render/common/writers.h"

int check_json_write(FILE *out, const struct document *document)
{
	const struct check_result *check = document->check;
	json_t *object = json_head(RESULT_CHECK), *features = json_object();

	vec_for_each(ability, &check->abilities) {
		json_t *feature = json_object();

		json_put(&feature, "works", json_boolean(!ability->problem));
		if (ability->problem)
			json_put(&feature, "reason", json_text(ability->problem));
		json_put(&features, ability->name, feature);
	}
	json_put(&object, "kernel", json_text(check->kernel));
	json_put(&object, "features", features);
	if (check->default_probe)
		json_put(&object, "default_probe",
			 json_pack("{ss ss}", "kind", check->default_probe, "reason",
				   check->default_probe_reason));
	json_put(&object, "cleared_runs", json_count(check->cleared_runs));
	return json_write_line(out, object);
}
