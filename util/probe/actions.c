#include "probe/actions.h"

#include "base/error.h"
#include "base/text.h"
#include "probe/installed.h"
#include "probe/listings.h"
#include "probe/syntax.h"

static int check_filter(const char *filter)
{
	if (name_filter_passes(filter, "") >= 0)
		return 0;
	return error("cannot read the pattern '%s'; write shell patterns, joined by !, &, | and brackets", filter);
}

static int make_plan(struct plan *plan, const struct plan_options *options, const string_vec *specs)
{
	vec_each (spec, specs)
		if (plan_add(plan, options, *spec))
			return -1;
	return 0;
}

static int show_definitions(const struct probe_actions *actions, struct buffer *out)
{
	AUTO_PLAN plan = {0};

	if (make_plan(&plan, &actions->options, &actions->define))
		return -1;
	vec_each (event, &plan.events) {
		vec_each (probe, &event->probes) {
			add_definition(out, event, arena_printable(&plan.arena, *probe));
			buffer_add_char(out, '\n');
		}
	}
	return 0;
}

static int remove_matching(const char *filter, bool dry_run)
{
	AUTO_VEC installed_vec probes = {0};
	AUTO_INTERNER done = {0};
	AUTO_ARENA arena = {0};
	int status = 0;

	if (check_filter(filter) || installed_read(&arena, &probes))
		return -1;
	vec_each (probe, &probes) {
		const char *name = arena_format(&arena, "%s:%s", probe->group, probe->name);

		if (!event_passes(filter, probe->group, probe->name) || !intern_is_new(&done, name, strlen(name)))
			continue;
		if (!dry_run && installed_remove(probe))
			status = error("cannot remove %s: %s", name,
				       errno == EBUSY ? "it is in use; stop what records or traces it" :
							strerror(errno));
		else
			notice("%s event: %s", dry_run ? "Would remove" : "Removed", name);
	}
	return done.items.count ? status : error("no probe matches '%s'; -l lists them", filter);
}

static void announce(const struct plan *plan, bool dry_run)
{
	const struct planned_event *last = vec_last(&plan->events);
	AUTO_BUFFER text = {0};

	vec_each (event, &plan->events)
		add_event_line(&text, event->group, event->name, event->description);
	notice("%s new event%s:\n%.*s", dry_run ? "Would add" : "Added", plan->events.count > 1 ? "s" : "",
	       (int)text.size - 1, text.at);
	if (!dry_run)
		notice("\nYou can now use it in all perf tools, such as:\n\n        perf record -e %s:%s -a sleep 1\n",
		       last->group, last->name);
}

static int change_probes(const struct probe_actions *actions)
{
	AUTO_PLAN plan = {0};
	int status = 0;

	/* A mistake in a new probe must not cost the old one that it is to replace. */
	if (make_plan(&plan, &actions->options, &actions->add))
		return -1;
	vec_each (filter, &actions->remove)
		status |= remove_matching(*filter, actions->dry_run);
	if (!plan.events.count)
		return status;
	if (plan_settle_names(&plan, actions->force || (actions->dry_run && actions->remove.count)) ||
	    (!actions->dry_run && plan_install(&plan)))
		return -1;
	announce(&plan, actions->dry_run);
	return status;
}

static int show_subject(const struct probe_actions *actions, struct buffer *out)
{
	const char *given = actions->functions && *actions->functions ? actions->functions : actions->filter;
	const char *filter = given ?: actions->functions ? "!_*" : "!__k???tab_* & !__crc_*";
	AUTO_SUBJECT subject = {0};

	if (actions->filter && given != actions->filter)
		return error("give -F a pattern or a --filter, not both; join patterns with &");
	if (check_filter(filter))
		return -1;

	const char *problem = subject_open(&subject, &actions->options.subject);

	if (problem)
		return error("%s", problem);
	if (actions->functions)
		return list_functions(out, &subject, filter, actions->mangled);
	if (actions->lines)
		return list_lines(out, &subject, actions->lines, actions->source_folder);
	vec_each (point, &actions->variables)
		if (list_variables(out, &subject, *point, filter, actions->with_globals))
			return -1;
	return 0;
}

int probe_actions_run(struct probe_actions *actions, struct buffer *out)
{
	if (actions->add.count || actions->remove.count)
		return change_probes(actions);
	actions->options.subject.offline = true;
	if (actions->define.count)
		return show_definitions(actions, out);
	if (!actions->list)
		return show_subject(actions, out);

	const char *filter = *actions->list ? actions->list : "*";

	return check_filter(filter) ?: list_installed(out, filter);
}

void probe_actions_release(struct probe_actions *actions)
{
	vec_release(&actions->add);
	vec_release(&actions->define);
	vec_release(&actions->remove);
	vec_release(&actions->variables);
}
