#include "probe/sites.h"

#include "base/error.h"
#include "base/text.h"
#include "probe/machine-code.h"
#include "probe/markers.h"
#include "probe/statements.h"

static int move_inside(struct subject *subject, const struct probe_point *point, struct site *site, u64 address)
{
	const char *problem = code_check_boundary(subject, address);

	if (problem)
		return error("cannot probe %s: %s", point->text, problem);
	*site = (struct site){address, site->name, .scope = scope_at(subject, address, NULL)};
	return 0;
}

/* "0x1a2b0", or "liblzma.so.5+0x1a2b0" as report calls a function that has no name. */
static bool is_address(const struct subject *subject, const struct probe_point *point, u64 *address)
{
	*address = point->offset;
	if (!point->function || point->has_line || subject->dso->kind != DSO_FILE)
		return false;
	if (point->has_offset)
		return string_equal(point->function, subject->dso->short_name) &&
		       !symtab_only(&subject->names, point->function);
	return starts_with(point->function, "0x") && parse_u64(point->function, 0, address);
}

static int add_address(struct subject *subject, const struct probe_point *point, u64 address, site_vec *sites)
{
	vec_push(sites, {.name = arena_format(&subject->arena, "abs_%" PRIx64, address)});
	if (move_inside(subject, point, sites->at, address))
		return -1;
	if (point->returns && dso_function_at(subject->dso, address)->start != address)
		return error("cannot probe %s: no function starts there", point->text);
	return 0;
}

/* An inlined copy has neither a return nor offsets of its own. */
static int drop_inlined_copies(const struct probe_point *point, site_vec *sites)
{
	size_t kept = 0;

	vec_each (site, sites)
		if (site->symbol)
			sites->at[kept++] = *site;
	if (!kept)
		return error("cannot probe %s: the function is always inlined; probe its entry or one of its lines",
			     point->text);
	if (kept < sites->count)
		warning("%s misses the calls in %zu place%s where the function is inlined", point->text,
			sites->count - kept, sites->count - kept == 1 ? "" : "s");
	sites->count = kept;
	return 0;
}

static int apply_offset(struct subject *subject, const struct probe_point *point, struct site *site)
{
	const struct symtab_entry *function = symtab_find(&subject->functions, site->address);

	if (function && site->address + point->offset - function->start >= function->size)
		return error("cannot probe %s: the function has only %u bytes", point->text, function->size);
	return move_inside(subject, point, site, site->address + point->offset);
}

int sites_find(struct subject *subject, const struct probe_point *point, bool no_inlines, site_vec *sites)
{
	struct section section;
	u64 address;

	if (point->returns && subject->dso->kind == DSO_FILE &&
	    elf_file_section_named(subject->given, ".go.buildinfo", &section))
		return error("cannot probe %s: a return probe crashes a Go program when its stack moves; probe a line",
			     point->text);
	if (point->marker)
		return sites_of_marker(subject, point, sites);
	if (point->has_line && (point->line || !point->function))
		return sites_of_line(subject, point, sites);
	if (is_address(subject, point, &address))
		return add_address(subject, point, address, sites);

	int status = sites_of_function(subject, point, no_inlines, sites);

	if (!status && (point->returns || point->offset))
		status = drop_inlined_copies(point, sites);
	vec_each (site, sites) {
		if (!status && site->symbol)
			status = code_refuse_ifunc(subject, site->symbol);
		/* The kernel's functions start with a call for ftrace. */
		if (!status && site->symbol && !point->offset && subject->dso->kind == DSO_FILE &&
		    code_is_jump_target(subject, site->address))
			warning("%s starts with a loop, so the probe fires at each turn of that, and not once for each "
				"call",
				site->name);
		if (!status && point->offset)
			status = apply_offset(subject, point, site);
	}
	return status;
}
