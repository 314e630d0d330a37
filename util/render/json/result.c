/* The JSON of latency and profile. It is made in util/model, which also reads it back. */
#include "util/model/result_json.h"
#include "util/render/common/writers.h"

int result_json_write(FILE *out, const struct document *document)
{
	return json_write_result(out, document->result);
}
