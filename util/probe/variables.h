/* The variables that a name can mean at a site. */
#pragma once

#include "probe/sites.h"

struct variable {
	const char *name;
	Dwarf_Die entry;
	struct scope *scope; /* NULL for a global one */
	bool is_parameter;
};

typedef VEC(struct variable) variable_vec;

/* Those of the site's function, innermost first, without any that another hides. */
void variables_local(struct subject *subject, const struct site *site, variable_vec *variables);
/* Those that the site's unit knows. */
void variables_global(struct subject *subject, const struct site *site, variable_vec *variables);
bool variable_find(struct subject *subject, const struct site *site, const char *name, struct variable *variable);
