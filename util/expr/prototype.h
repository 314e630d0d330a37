/* What the scopes of kernel and user functions have in common. */
#pragma once

#include "util/expr/scope.h"

/* Refusals. */
#define LOCATION_NOT_KNOWN \
	"ptool cannot tell where it is passed; use a parameter that comes before those of large or unusual types"
#define RESULT_TOO_LARGE "it does not come back in one general register; use the parameters"

/* These write scope->prototype, a part at a time. */
int prototype_begin(struct scope *scope, struct type_ref result);
int prototype_add(struct scope *scope, struct type_ref type, const char *name);
int prototype_end(struct scope *scope, bool is_variadic);

/* Adds ret, unless the function has none. Set the variable's type, location, space and refusal. */
int scope_add_result(struct scope *scope, struct variable result);

/* Sets scope->refusal, for a function that has this symbol. */
int scope_refuse_clone(struct scope *scope, const char *symbol);
