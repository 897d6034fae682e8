#include "event/sampling.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "data/event-names.h"
#include "unwind/processor.h"

#include <strings.h>

#define MAX_RATE_SETTING "kernel.perf_event_max_sample_rate"

#define CALL_GRAPH_METHODS "takes dwarf[,BYTES] with at most 65528 bytes, fp[,DEPTH] or lbr"

#define WAIT_STACK_COPY (16 * KIB)
#define TRACE_RING_SIZE (4 * MIB)
#define PLAIN_RING_SIZE (512 * KIB)
#define LARGEST_STACK_COPY (64 * KIB - 8)
#define SMALLEST_STACK_COPY (8 * KIB)

enum {
	DEFAULT_FREQUENCY = 4000,
	LOWEST_FITTED_FREQUENCY = 1000,
	/* A ring holds at least this part of a second, which is how long its reader may be kept waiting. */
	RINGS_PER_SECOND = 64,
	FEWEST_COPIES_IN_RING = 16,
};

static u64 highest_frequency(void)
{
	return (u64)read_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
}

static int set_positive(const struct option *option, const char *argument, u64 *value)
{
	if (argument && (!parse_u64(argument, 0, value) || !*value || *value > INT64_MAX))
		return option_error(option, "takes a whole number above 0, not '%s'", argument);
	return 0;
}

int sampling_set_frequency(const struct option *option, const char *argument, UNUSED bool negated)
{
	struct sampling *sampling = option->value;
	bool highest = argument && strcasecmp(argument, "max") == 0;

	sampling->frequency = highest ? highest_frequency() : 0;
	return highest ? 0 : set_positive(option, argument, &sampling->frequency);
}

int sampling_set_period(const struct option *option, const char *argument, UNUSED bool negated)
{
	struct sampling *sampling = option->value;

	sampling->period = 0;
	return set_positive(option, argument, &sampling->period);
}

int sampling_set_ring_size(const struct option *option, const char *argument, bool negated)
{
	struct sampling *sampling = option->value;
	size_t page = (size_t)getpagesize();
	u64 bytes = 0;

	sampling->ring_size = 0;
	if (negated)
		return 0;
	if (parse_u64(argument, 0, &bytes))
		bytes = MIN(bytes, UINT32_MAX) * page;
	else if (!parse_size(argument, &bytes))
		bytes = 0;
	if (!bytes || bytes > 1024 * MIB)
		return option_error(option, "takes a number of pages, or a size such as 4M, up to 1G; not '%s'",
				    argument);
	for (sampling->ring_size = page; sampling->ring_size < bytes;)
		sampling->ring_size *= 2;
	return 0;
}

int sampling_set_clock(const struct option *option, const char *argument, bool negated)
{
	static const struct {
		const char *name;
		clockid_t id;
	} clocks[] = {
		{"monotonic", CLOCK_MONOTONIC}, {"mono", CLOCK_MONOTONIC},    {"monotonic_raw", CLOCK_MONOTONIC_RAW},
		{"raw", CLOCK_MONOTONIC_RAW},	{"realtime", CLOCK_REALTIME}, {"real", CLOCK_REALTIME},
		{"boottime", CLOCK_BOOTTIME},	{"boot", CLOCK_BOOTTIME},     {"tai", CLOCK_TAI},
	};
	const char *name = negated ? "mono" : strncasecmp(argument, "CLOCK_", 6) == 0 ? argument + 6 : argument;
	u64 number;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (parse_u64(name, 10, &number) ? number == (u64)clocks[i].id :
						   strcasecmp(name, clocks[i].name) == 0) {
			((struct sampling *)option->value)->clock = clocks[i].id;
			return 0;
		}
	}
	return option_error(option, "takes monotonic, monotonic_raw, realtime, boottime or tai, not '%s'", argument);
}

static bool choose_call_graph(struct sampling *sampling, const char *method)
{
	const char *depth = after_prefix(method, "fp,"), *size = after_prefix(method, "dwarf,");

	sampling->stack_size = sampling->max_kernel_chain = 0;
	if (string_equal(method, "no"))
		sampling->call_graph = CALL_GRAPH_NONE;
	else if (string_equal(method, "lbr"))
		sampling->call_graph = CALL_GRAPH_RECORDED_CALLS;
	else if (depth ? parse_u64(depth, 0, &sampling->max_kernel_chain) && sampling->max_kernel_chain <= UINT16_MAX :
			 string_equal(method, "fp"))
		sampling->call_graph = CALL_GRAPH_FRAME_POINTERS;
	else if (size ? parse_size(size, &sampling->stack_size) && sampling->stack_size &&
				 sampling->stack_size <= 64 * KIB :
			string_equal(method, "dwarf"))
		sampling->call_graph = CALL_GRAPH_STACK_COPIES;
	else
		return false;
	sampling->stack_size = MIN(ALIGN_UP(sampling->stack_size, 8), LARGEST_STACK_COPY);
	return true;
}

static const char *usual_call_graph(void)
{
	return host_processor() ? "dwarf" : "fp";
}

int sampling_set_call_graph(const struct option *option, const char *argument, bool negated)
{
	struct sampling *sampling = option->value;
	const char *method = negated ? "no" : argument ? argument : usual_call_graph();

	/* -g adds nothing to a method that has been chosen. */
	if (!argument && !negated && sampling->call_graph)
		return 0;
	return choose_call_graph(sampling, method) ? 0 : option_error(option, CALL_GRAPH_METHODS ", not '%s'", method);
}

int sampling_set_branches(const struct option *option, const char *argument, bool negated)
{
	/* In the order of their bits. */
	static const char *const kinds[] = {
		"u",	"k",	 "hv",	    "any",  "any_call", "any_ret",   "ind_call",  "abort_tx", "in_tx", "no_tx",
		"cond", "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type", "hw_index", "priv"};
	struct sampling *sampling = option->value;
	AUTO_FREE char *list = string_copy(argument ? argument : "any");

	sampling->branch_kinds = 0;
	for (char *rest = list, *name; !negated && (name = strsep(&rest, ","));) {
		size_t bit = 0;

		while (bit < ARRAY_SIZE(kinds) && strcasecmp(name, kinds[bit]) != 0)
			bit++;
		if (bit == ARRAY_SIZE(kinds))
			return option_error(option, "has no kind of branch '%s'; see 'perf help record'", name);
		sampling->branch_kinds |= BIT(bit);
	}
	if (!negated && !(sampling->branch_kinds & ~(u64)PERF_SAMPLE_BRANCH_PLM_ALL))
		sampling->branch_kinds |= PERF_SAMPLE_BRANCH_ANY;
	return 0;
}

/* The kernel follows its own part of a chain, which takes no copy of the user's stack. */
static enum chain_source needed_call_graph(const struct sampling *sampling)
{
	return sampling->kernel_chains && sampling->call_graph ? CALL_GRAPH_FRAME_POINTERS : sampling->call_graph;
}

static int check_chain_part(const struct sampling *sampling, bool has_chains)
{
	const char *option = sampling->user_chains ? "--user-callchains" : "--kernel-callchains";

	if (!sampling->user_chains && !sampling->kernel_chains)
		return 0;
	if (sampling->user_chains && sampling->kernel_chains)
		return error("--user-callchains cannot go with --kernel-callchains; with neither, both are taken");
	if (sampling->off_cpu)
		return error("%s cannot go with --off-cpu, whose waits have whole stacks", option);
	return has_chains ? 0 : error("%s needs call chains; add -g", option);
}

int sampling_take_events(struct sampling *sampling, const struct event_list *events)
{
	bool has_chains = sampling->call_graph;

	if (sampling->all_user && sampling->all_kernel)
		return error("--all-user cannot go with --all-kernel; with neither, both are sampled");
	if (sampling->frequency && sampling->period)
		warning("-F is ignored, because -c says how often to sample");
	if (sampling->off_cpu && !sampling->call_graph)
		choose_call_graph(sampling, usual_call_graph());
	sampling->wait_stack_size = sampling->stack_size ? sampling->stack_size : WAIT_STACK_COPY;
	vec_each (spec, &events->specs) {
		struct sampling own = *sampling;

		if (spec->call_graph && !choose_call_graph(&own, spec->call_graph))
			return error("in event '%s', call-graph " CALL_GRAPH_METHODS ", or no", spec->name);
		has_chains |= own.call_graph != CALL_GRAPH_NONE;
		sampling->copies_stacks |= needed_call_graph(&own) == CALL_GRAPH_STACK_COPIES;
		sampling->has_tracepoints |= spec->attr.type == PERF_TYPE_TRACEPOINT;
	}
	sampling->sample_cpu |= sampling->has_tracepoints || sampling->raw;
	if (sampling->copies_stacks && !host_processor())
		return error("stacks cannot be unwound on this kind of processor; use --call-graph fp");
	return check_chain_part(sampling, has_chains);
}

size_t sampling_wanted_ring(const struct sampling *sampling, size_t events, size_t cpus)
{
	u64 frequency = sampling->frequency && !sampling->period ? MIN(sampling->frequency, highest_frequency()) :
								   DEFAULT_FREQUENCY;
	u64 copy = sampling->stack_size ? sampling->stack_size : LARGEST_STACK_COPY,
	    per_second = frequency * events * copy;
	size_t size = sampling->has_tracepoints ? TRACE_RING_SIZE : PLAIN_RING_SIZE;

	if (sampling->ring_size)
		return sampling->ring_size;
	/* Twice the least is wanted, on a machine with few enough CPUs. */
	while (sampling->copies_stacks && size < 64 * MIB &&
	       (size < FEWEST_COPIES_IN_RING * copy ||
		size * RINGS_PER_SECOND < per_second * (size * cpus < 256 * MIB ? 2 : 1)))
		size *= 2;
	return size;
}

static void hold_to_highest_frequency(struct sampling *sampling)
{
	u64 highest = highest_frequency(), wanted = sampling->frequency ? sampling->frequency : DEFAULT_FREQUENCY;

	if (!sampling->period && sampling->frequency > highest)
		warning("sampling at %" PRIu64 " Hz, the most that " MAX_RATE_SETTING
			" allows; for more, run 'sudo sysctl " MAX_RATE_SETTING "=%" PRIu64 "'",
			highest, wanted);
	sampling->frequency = MIN(wanted, highest);
}

bool sampling_fit_to_ring(struct sampling *sampling, size_t events, size_t ring_size)
{
	bool rate_is_open = !sampling->frequency && !sampling->period, size_is_open = !sampling->stack_size;

	sampling->chose_rate = !rate_is_open;
	hold_to_highest_frequency(sampling);
	if (!sampling->copies_stacks)
		return false;

	u64 usual_frequency = sampling->frequency, size = size_is_open ? LARGEST_STACK_COPY : sampling->stack_size;
	u64 per_second = ring_size * RINGS_PER_SECOND / events;

	while (rate_is_open && sampling->frequency / 2 >= LOWEST_FITTED_FREQUENCY &&
	       sampling->frequency * size > per_second)
		sampling->frequency /= 2;
	if (size_is_open)
		size = MIN(size, MAX(rate_is_open ? per_second / sampling->frequency / KIB * KIB :
						    ring_size / FEWEST_COPIES_IN_RING,
				     SMALLEST_STACK_COPY));
	/* A record that does not fit in its ring is never written. */
	sampling->stack_size = MIN(size, ring_size / 2) / 8 * 8;
	return sampling->frequency < usual_frequency ||
	       sampling->stack_size < (size_is_open ? LARGEST_STACK_COPY : size);
}

static void ask_for_call_chains(const struct sampling *sampling, struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = (u16)sampling->max_kernel_chain;
	if (sampling->kernel_chains) {
		attr->exclude_callchain_user = true;
	} else if (sampling->call_graph == CALL_GRAPH_STACK_COPIES) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = host_processor()->sample_mask;
		attr->sample_stack_user = (u32)sampling->stack_size;
		attr->exclude_callchain_user = true;
	} else if (sampling->call_graph == CALL_GRAPH_RECORDED_CALLS) {
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS;
	} else if (host_processor() == &processor_arm64) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = BIT(processor_arm64.link);
	}
}

/* The options, as one event's terms and kind change them. */
static struct sampling sampling_of(const struct sampling *common, const struct event_spec *spec)
{
	struct sampling own = *common;
	bool each_counts = spec->attr.type == PERF_TYPE_TRACEPOINT || spec->attr.type == PERF_TYPE_BREAKPOINT;

	if (spec->period || spec->frequency) {
		own.period = spec->period;
		own.frequency = MIN(spec->frequency, highest_frequency());
	} else if (each_counts && !common->chose_rate) {
		own.period = 1;
	}
	if (spec->call_graph)
		choose_call_graph(&own, spec->call_graph);
	if (!own.stack_size || own.stack_size > common->stack_size)
		own.stack_size = common->stack_size;
	return own;
}

/* With a period in the sample, the kernel ignores a software event's fixed period and samples every time. */
static bool may_record_period(const struct perf_event_attr *attr)
{
	bool in_software = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT ||
			   (attr->type == PERF_TYPE_SOFTWARE && !attr_is_clock(attr));

	return attr->freq || attr->sample_period == 1 || !in_software;
}

void sampling_fill_attr(const struct sampling *common, const struct event_spec *spec, struct perf_event_attr *attr)
{
	const struct sampling own = sampling_of(common, spec), *sampling = &own;

	*attr = spec->attr;
	attr->size = ATTR_WRITTEN_SIZE;
	attr->sample_id_all = attr->use_clockid = true;
	attr->clockid = sampling->clock;
	attr->read_format = PERF_FORMAT_ID;
	attr->freq = !sampling->period;
	attr->sample_period = sampling->period ? sampling->period : sampling->frequency;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	if ((attr->freq || sampling->periods || attr->type == PERF_TYPE_TRACEPOINT) && may_record_period(attr))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (sampling->raw || attr->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (sampling->sample_cpu)
		attr->sample_type |= PERF_SAMPLE_CPU;
	if (sampling->data_addresses)
		attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	attr->branch_sample_type = sampling->branch_kinds;
	if (sampling->call_graph)
		ask_for_call_chains(sampling, attr);
	if (attr->branch_sample_type)
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	if (spec->reads_group) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format |= spec->group_size == 1 ? 0 : PERF_FORMAT_GROUP;
		/* The leader's samples speak for the whole group. */
		if (!spec->group_size)
			attr->sample_period = attr->freq = 0;
	}
	if (sampling->all_user || sampling->all_kernel) {
		attr->exclude_kernel = sampling->all_user;
		attr->exclude_user = sampling->all_kernel;
	}
	/* A newer kernel refuses an ordinary user who asks for its part of call chains. */
	attr->exclude_callchain_kernel =
		(attr->exclude_kernel || sampling->user_chains) && attr->sample_type & PERF_SAMPLE_CALLCHAIN;
}

void sampling_fill_wait_attr(const struct sampling *sampling, size_t ring_size, struct perf_event_attr *attr)
{
	const struct event_spec switches = {.attr = {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES}};
	bool copies = host_processor() && sampling->call_graph != CALL_GRAPH_FRAME_POINTERS;

	sampling_fill_attr(
		&(struct sampling){.period = 1,
				   .clock = sampling->clock,
				   .call_graph = copies ? CALL_GRAPH_STACK_COPIES : CALL_GRAPH_FRAME_POINTERS,
				   .max_kernel_chain = sampling->max_kernel_chain,
				   .stack_size = MIN(sampling->wait_stack_size, ring_size / 4),
				   .sample_cpu = sampling->sample_cpu},
		&switches, attr);
}
