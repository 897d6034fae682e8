#include "probe/plan.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "probe/locations.h"
#include "probe/machine-code.h"
#include "probe/markers.h"
#include "probe/statements.h"

struct planning {
	struct plan *plan;
	struct subject *subject;
	const struct probe_spec *spec;
	const char *path; /* of a program, for the kernel */
};

/* A name that the kernel cannot take for another, at or before the address; or NULL. */
static const struct symtab_entry *anchor_for(struct subject *subject, const struct site *site)
{
	const struct symtab_entry *function = site->symbol ?: symtab_find(&subject->functions, site->address);
	bool in_vmlinux = subject->dso->kind == DSO_KERNEL;

	/* A module that is loaded later may have a function with the name of a static one. */
	if (function && symtab_only(&subject->names, function->name) &&
	    !(in_vmlinux && subject->file && function->binding == BINDING_LOCAL))
		return function;
	if (subject->hidden || in_vmlinux)
		return subject->hidden ? NULL : symtab_only(&subject->names, KERNEL_ANCHOR);

	u64 section_start = subject_section_at(subject, site->address).header.sh_addr;

	for (size_t i = vec_count_up_to(&subject->functions.entries, site->address);
	     i-- && subject->functions.entries.at[i].start >= section_start;)
		if (symtab_only(&subject->names, subject->functions.entries.at[i].name))
			return &subject->functions.entries.at[i];
	return NULL;
}

static int add_place(const struct planning *planning, const struct site *site, struct buffer *text)
{
	struct subject *subject = planning->subject;
	u64 offset, semaphore = 0;

	if (subject->dso->kind == DSO_FILE) {
		if (!subject_file_offset(subject, site->address, &offset) ||
		    (site->semaphore && !subject_file_offset(subject, site->semaphore, &semaphore)))
			return error("%s does not hold the code of %s; is it damaged?", subject->name,
				     planning->spec->point.text);
		buffer_add_format(text, "%s:0x%" PRIx64, planning->path, offset);
		if (semaphore)
			buffer_add_format(text, "(0x%" PRIx64 ")", semaphore);
		return 0;
	}

	const struct symtab_entry *anchor = anchor_for(subject, site);

	if (!anchor)
		return error("cannot tell the kernel where %s is, since other functions have its name%s",
			     subject_describe(subject, site->address),
			     subject->hidden ? " and addresses are hidden; run 'sudo sysctl kernel.kptr_restrict=1'" :
					       "");
	if (subject->dso->kind == DSO_MODULE)
		buffer_add_format(text, "%s:", subject->name);
	buffer_add_format(text, "%s+%" PRIu64, anchor->name, site->address - anchor->start);
	return 0;
}

static void list_fetches(const struct planning *planning, const struct site *site, fetch_vec *fetches)
{
	const struct probe_spec *spec = planning->spec;
	struct site described = *site;

	fetches->count = 0;
	if (site->operands && !spec->argument_count)
		marker_add_fetches(planning->subject, site, fetches);
	else if (site->operands)
		described.scope = scope_at(planning->subject, site->address, NULL);
	for (size_t i = 0; i < spec->argument_count; i++)
		fetches_add(planning->subject, &described, spec->point.returns, &spec->arguments[i], fetches);
}

/* Parameters that can be read only from the frame are read after the prologue, unless that would change the count. */
static void fetch_at(const struct planning *planning, struct site *site, fetch_vec *fetches)
{
	bool too_early = false, may_move = site->symbol && !planning->spec->point.has_offset;

	list_fetches(planning, site, fetches);
	vec_each (fetch, fetches)
		too_early |= fetch->problem == not_stored_yet;
	for (size_t i = 0; i < planning->spec->argument_count; i++)
		may_move &= !planning->spec->arguments[i].raw;

	u64 end = too_early && may_move ? function_prologue_end(planning->subject, site->scope, site->address) :
					  UINT64_MAX;

	if (end != UINT64_MAX && !code_is_jump_target(planning->subject, end)) {
		site->address = end;
		list_fetches(planning, site, fetches);
	}
}

static const struct fetch *fetch_like(const fetch_vec *fetches, const struct fetch *wanted)
{
	vec_each (fetch, fetches)
		if (string_equal(fetch->source, wanted->source) && fetch->optional == wanted->optional)
			return fetch;
	return NULL;
}

struct placed {
	struct site site;
	fetch_vec fetches;
	struct buffer text;
};

typedef VEC(struct placed) placed_vec;

static void release_placed(placed_vec *probes)
{
	vec_each (probe, probes) {
		vec_release(&probe->fetches);
		buffer_release(&probe->text);
	}
	vec_release(probes);
}

/* An event has the same fields at all its sites. 1 if this is one of them, and 0 if it is left out. */
static int check_field(const struct planning *planning, const placed_vec *probes, const struct fetch *field)
{
	vec_each (probe, probes) {
		const struct fetch *fetch = fetch_like(&probe->fetches, field);
		const char *problem = !fetch ? "there is no such variable there" : fetch->problem;

		if (!problem && !string_equal(fetch->type ?: "", field->type ?: ""))
			problem = "it has another type there than in the other places";
		if (!problem)
			continue;

		const char *place = subject_describe(planning->subject, probe->site.address);

		if (!field->optional)
			return error("cannot fetch %s at %s: %s%s", field->source, place, problem,
				     probes->count > 1 ? ".\nThe probe has several places; each can be probed alone, "
							 "as FUNCTION+OFFSET" :
							 "");
		warning("%s is left out: at %s %s", field->source, place, problem);
		return 0;
	}
	return 1;
}

static int add_fields(const struct planning *planning, placed_vec *probes, struct buffer *description)
{
	struct arena *arena = &planning->subject->arena;
	AUTO_INTERNER names = {0};

	if (!probes->count)
		return 0;
	vec_each (field, &probes->at->fetches) {
		int wanted = check_field(planning, probes, field);
		size_t count = names.items.count;

		if (wanted < 0)
			return -1;
		if (!wanted)
			continue;

		const char *base = field->name ? name_for_kernel(arena, field->name, MAX_ARGUMENT_NAME) :
						 arena_format(arena, "arg%zu", count + 1);
		const char *name = base;

		for (int copy = 2; !intern_is_new(&names, name, strlen(name)); copy++)
			name = arena_format(arena, "%.*s_%d", MAX_ARGUMENT_NAME - 4, base, copy);
		buffer_add_format(description, "%s %s", count ? "" : " with", field->source);
		vec_each (probe, probes) {
			if (field->name || name != base)
				buffer_add_format(&probe->text, " %s=", name);
			else
				buffer_add_char(&probe->text, ' ');
			buffer_add_format(&probe->text, "%s%s%s", fetch_like(&probe->fetches, field)->text,
					  field->type ? ":" : "", field->type ?: "");
		}
	}
	return 0;
}

static const char *group_for(const struct planning *planning, const struct site *site)
{
	struct arena *arena = &planning->plan->arena;
	const char *program = planning->subject->dso->short_name;

	if (planning->spec->group)
		return arena_strdup(arena, planning->spec->group);
	if (planning->subject->dso->kind != DSO_FILE)
		return "probe";
	return name_for_kernel(arena,
			       site->provider ? arena_format(arena, "sdt_%s", site->provider) :
						arena_format(arena, "probe_%.*s", (int)strcspn(program, ".-"), program),
			       MAX_EVENT_NAME);
}

static const char *name_for(const struct planning *planning, const struct site *site)
{
	const struct probe_spec *spec = planning->spec;
	struct arena *arena = &planning->plan->arena;
	const char *suffix = spec->point.returns ? "__return" :
			     !spec->event && spec->point.function && spec->point.line ?
						   arena_format(arena, "_L%u", spec->point.line) :
						   "";

	return arena_format(arena, "%s%s",
			    name_for_kernel(arena, spec->event ?: site->name, MAX_EVENT_NAME - strlen(suffix)), suffix);
}

static bool is_one_event(const struct probe_spec *spec, const struct site *a, const struct site *b)
{
	if (spec->event || (!a->provider && !(spec->point.function && name_is_pattern(spec->point.function))))
		return true;
	return string_equal(a->name, b->name) && string_equal(a->provider ?: "", b->provider ?: "");
}

/* Takes the first site, and the others of its event, out of the list. */
static int add_event(const struct planning *planning, site_vec *sites)
{
	const struct probe_spec *spec = planning->spec;
	struct subject *subject = planning->subject;
	struct arena *arena = &planning->plan->arena;
	const struct site first = sites->at[0];
	AUTO(release_placed) placed_vec probes = {0};
	AUTO_BUFFER description = {0};
	size_t left = 0;

	vec_each (site, sites) {
		if (!is_one_event(spec, &first, site))
			sites->at[left++] = *site;
		else if (!probes.count || vec_last(&probes)->site.address != site->address)
			vec_push(&probes, {*site});
	}
	sites->count = left;
	vec_each (probe, &probes) {
		fetch_at(planning, &probe->site, &probe->fetches);
		if (add_place(planning, &probe->site, &probe->text))
			return -1;
		verbose("%s is at %s", spec->point.text, subject_describe(subject, probe->site.address));
	}
	buffer_add_string(&description, spec->point.text);
	if (subject->dso->kind != DSO_KERNEL)
		buffer_add_format(&description, " in %s", subject->name);
	if (add_fields(planning, &probes, &description))
		return -1;
	if (probes.count > 1)
		buffer_add_format(&description, ", in %zu places", probes.count);

	struct planned_event event = {group_for(planning, &first), name_for(planning, &first),
				      subject->dso->kind != DSO_FILE, spec->point.returns,
				      arena_strdup(arena, buffer_string(&description))};

	vec_each (probe, &probes) {
		if (strpbrk(buffer_string(&probe->text), "\n#"))
			return error("the kernel's syntax has no way to write '%s'", probe->text.at);
		vec_push(&event.probes, arena_strdup(arena, probe->text.at));
	}
	vec_push(&planning->plan->events, event);
	return 0;
}

/* The kernel's syntax has no quoting. */
static const char *path_for_kernel(struct plan *plan, const char *path)
{
	int fd = strpbrk(path, " \t\n\v\f\r#\xa0") ? open_regular(path) : -1;

	if (fd < 0)
		return path;
	vec_push(&plan->files, fd);
	return arena_format(&plan->arena, "/proc/self/fd/%d", fd);
}

static int add_spec(struct plan *plan, const struct plan_options *options, const struct probe_spec *spec)
{
	AUTO_SUBJECT subject = {0};
	AUTO_VEC site_vec sites = {0};
	const char *problem = subject_open(&subject, &options->subject);

	if (problem)
		return error("%s", problem);

	int status = sites_find(&subject, &spec->point, options->no_inlines, &sites);

	if (status == SITES_NONE) {
		struct plan_options in_module = *options;

		in_module.subject.module = subject.dso->kind == DSO_KERNEL ?
						   kernel_symbol_owner(&subject.arena, spec->point.function, "") :
						   NULL;
		return in_module.subject.module ? add_spec(plan, &in_module, spec) :
						  sites_report_none(&subject, &spec->point);
	}
	if (!status && sites.count > options->max_probes)
		return error("%s is in %zu places, and the limit is %" PRIu64
			     "; narrow it down, or raise that with 'perf probe --max-probes'",
			     spec->point.text, sites.count, options->max_probes);

	const struct planning planning = {plan, &subject, spec,
					  subject.dso->kind == DSO_FILE ? path_for_kernel(plan, subject.name) : NULL};

	while (!status && sites.count)
		status = add_event(&planning, &sites);
	return status;
}

int plan_add(struct plan *plan, const struct plan_options *options, const char *text)
{
	struct probe_spec spec;
	const char *problem = probe_parse(&plan->arena, text, &spec);

	return problem ? error("cannot read the probe '%s': %s; see 'perf help probe'", text, problem) :
			 add_spec(plan, options, &spec);
}

void plan_release(struct plan *plan)
{
	vec_each (event, &plan->events)
		vec_release(&event->probes);
	vec_each (fd, &plan->files)
		close(*fd);
	vec_release(&plan->events);
	vec_release(&plan->files);
	arena_release(&plan->arena);
}

void add_definition(struct buffer *text, const struct planned_event *event, const char *probe)
{
	buffer_add_format(text, "%c:%s/%s %s", event->returns ? 'r' : 'p', event->group, event->name, probe);
}
