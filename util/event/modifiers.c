#include "event/modifiers.h"

#include "base/error.h"

#define MODIFIERS "ukhIGHpPSDe"

bool are_modifiers(const char *letters)
{
	return !letters[strspn(letters, MODIFIERS)];
}

static void apply_levels(struct event_spec *spec, const char *modifiers)
{
	struct perf_event_attr *attr = &spec->attr;

	spec->chose_levels = strpbrk(modifiers, "ukh");
	if (spec->chose_levels) {
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = !strchr(modifiers, 'h');
	}
	spec->chose_guests = strpbrk(modifiers, "GH");
	attr->exclude_guest = !strchr(modifiers, 'G');
	attr->exclude_host = spec->chose_guests && !strchr(modifiers, 'H');
}

int modifiers_apply(struct event_spec *spec, const char *modifiers)
{
	size_t known = strspn(modifiers, MODIFIERS);
	unsigned precision = 0;

	if (modifiers[known])
		return error("event '%s' has no modifier '%c'; the modifiers are " MODIFIERS, spec->name,
			     modifiers[known]);
	for (const char *letter = modifiers; *letter; letter++)
		precision += *letter == 'p';
	if (precision > 3)
		return error("event '%s' asks for more precision than there is; 'ppp' is the most", spec->name);
	apply_levels(spec, modifiers);
	spec->most_precise = strchr(modifiers, 'P');
	spec->reads_group = strchr(modifiers, 'S');
	spec->attr.precise_ip = (spec->most_precise ? 3 : precision) & 3;
	spec->attr.exclude_idle = strchr(modifiers, 'I') != NULL;
	spec->attr.pinned = strchr(modifiers, 'D') != NULL;
	spec->attr.exclusive = strchr(modifiers, 'e') != NULL;
	return 0;
}
