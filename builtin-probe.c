#include "builtin.h"

#include "probe/actions.h"
#include "ui/output.h"

static int set_filter(const struct option *option, const char *argument, bool negated)
{
	*(const char **)option->value = negated ? NULL : argument ?: "";
	return 0;
}

/* The words that are left make one probe, so that it needs no quotes. */
static void take_operands(struct probe_actions *actions, char **words, struct buffer *probe)
{
	if (*words && subject_options_take_path(&actions->options.subject, *words))
		words++;
	for (; *words; words++)
		buffer_add_format(probe, "%s%s", probe->size ? " " : "", *words);
	if (probe->size)
		vec_push(&actions->add, buffer_string(probe));
}

static int check_actions(const struct probe_actions *actions)
{
	const struct subject_options *subject = &actions->options.subject;
	int count = (actions->add.count || actions->remove.count) + !!actions->define.count +
		    !!actions->variables.count + !!actions->list + !!actions->functions + !!actions->lines;

	if (count != 1)
		return error("%s: see 'perf probe -h'",
			     count ? "-l, -L, -V, -F and -D go neither with each other nor with adding or removing" :
				     "say what to do");
	if (subject->program && (subject->module || subject->vmlinux))
		return error("-x is for a program, and -m and -k are for the kernel; give one kind at a time");
	return 0;
}

int cmd_probe(char **argv)
{
	AUTO(probe_actions_release) struct probe_actions actions = {.options.max_probes = DEFAULT_MAX_PROBES};
	struct subject_options *subject = &actions.options.subject;
	bool quiet = false, chatty = false;
	const struct option table[] = {
		OPTION_STRINGS('a', "add", &actions.add, "probe", "add [[group:]event=]point [argument...]"),
		OPTION_STRINGS('d', "del", &actions.remove, "[group:]event", "remove the probes that match"),
		{'l', "list", ARGUMENT_OPTIONAL, "[group:]event", "list the probes that are set", set_filter,
		 &actions.list},
		OPTION_STRING('L', "line", &actions.lines, "function|file[:first[-last]]",
			      "show the source lines that can be probed"),
		OPTION_STRINGS('V', "vars", &actions.variables, "point",
			       "list the variables that can be fetched there"),
		{'F', "funcs", ARGUMENT_OPTIONAL, "pattern", "list the functions", set_filter, &actions.functions},
		OPTION_STRINGS('D', "definition", &actions.define, "probe",
			       "print it in the kernel's syntax, and add nothing"),
		OPTION_STRING('x', "exec", &subject->program, "file", "probe this program or library"),
		OPTION_STRING('m', "module", &subject->module, "name|file", "probe this kernel module"),
		OPTION_STRING('k', "vmlinux", &subject->vmlinux, "file", "the kernel's ELF file"),
		OPTION_STRING('s', "source", &actions.source_folder, "folder", "where the source is, for -L"),
		OPTION_STRING(0, "filter", &actions.filter, "pattern", "which names -V and -F show"),
		OPTION_FLAG(0, "externs", &actions.with_globals, "with -V, list global variables too"),
		OPTION_FLAG(0, "no-demangle", &actions.mangled, "with -F, show names as the linker has them"),
		OPTION_FLAG(0, "no-inlines", &actions.options.no_inlines, "leave out the inlined copies of a function"),
		OPTION_NUMBER(0, "max-probes", &actions.options.max_probes, "n",
			      "the most places that a probe may have (128)"),
		OPTION_FLAG('f', "force", &actions.force, "if an event's name is taken, add a number to it"),
		OPTION_FLAG('n', "dry-run", &actions.dry_run, "say what would be added or removed"),
		OPTION_FLAG('q', "quiet", &quiet, "print errors only"),
		OPTION_FLAG('v', "verbose", &chatty, "say more"),
		OPTIONS_END,
	};
	AUTO_BUFFER probe = {0};

	options_parse(&(struct command_line){"perf probe [<options>] [<probe>]", table, OPERANDS_ANYWHERE}, argv);
	messages_set_verbosity(verbosity_from(quiet, chatty));
	take_operands(&actions, argv, &probe);
	if (check_actions(&actions))
		return EXIT_USAGE;

	AUTO_OUTPUT output = {0};

	return exit_status_of(probe_actions_run(&actions, &output.text));
}
