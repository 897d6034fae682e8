#include "ui/script-text.h"

#include "base/clock.h"
#include "ui/data-source-text.h"
#include "ui/frame-text.h"
#include "ui/record-text.h"

enum { COMM_WIDTH = 16 };

/* How one event's samples are printed. */
struct event_layout {
	unsigned fields;
	unsigned style; /* of its frames */
	bool chains;
};

enum verdict { UNCHECKED, ADMITTED, LEFT_OUT };

struct script {
	struct buffer *text;
	struct replay *replay;
	const struct script_options *options;
	struct frame_texts frames;
	VEC(struct event_layout) layouts;
	VEC(enum verdict) verdicts; /* of the filter, by frame */
	int event_width;
	size_t source_width; /* of the widest data_src so far */
	u64 time_origin;     /* of --reltime or --deltatime; 0 until a time has been shown */
	u64 wall_offset;     /* from the recording's clock to the time of day */
	time_t dated_second;
	char date[32]; /* of that second */
	u32_vec chain;
};

/* An address as it was at run time, and what follows the address in its frame's line. */
static void add_place(struct script *script, unsigned style, u64 address, u32 frame)
{
	struct frame_text text = frame_texts_get(&script->frames, style & ~(unsigned)STYLE_INLINED, frame);

	buffer_add_hex(script->text, address, ADDRESS_WIDTH, ' ');
	buffer_add(script->text, text.lines + 1 + ADDRESS_WIDTH, text.size - 2 - ADDRESS_WIDTH);
}

static const struct event_layout *layout_of(struct script *script, const struct event *event)
{
	const struct recording *recording = script->replay->recording;

	while (unlikely(script->layouts.count < recording->events.count)) {
		const struct event *next = recording->events.at[script->layouts.count];
		unsigned fields = field_choices_for(&script->options->fields, next, !script->options->hide_chains);
		bool chains = fields & FIELD_IP && next->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
			      !script->options->hide_chains;
		bool inlined = chains && fields & (FIELD_SYM | FIELD_SRCLINE) && !script->options->hide_inlined;
		int style = (fields & FIELD_SYM ? STYLE_SYMBOL : 0) | (fields & FIELD_SYMOFF ? STYLE_OFFSET : 0) |
			    (fields & FIELD_DSO ? STYLE_DSO : 0) | (fields & FIELD_SRCLINE ? STYLE_LINE : 0) |
			    (fields & FIELD_DSOFF ? STYLE_DSO | STYLE_DSO_OFFSET : 0) | (inlined ? STYLE_INLINED : 0);

		vec_push(&script->layouts, {fields, (unsigned)style, chains});
	}
	return &script->layouts.at[event->index];
}

static void add_id(struct buffer *text, s32 id, int width)
{
	size_t start = text->size;

	if (id < 0)
		buffer_add_format(text, "%*d", width, id);
	else
		buffer_add_decimal(text, (u64)id, MAX(width, 0), ' ');
	buffer_add_repeated(text, ' ', -width - (ptrdiff_t)(text->size - start));
}

static void add_misc(struct buffer *text, const struct record_header *header)
{
	static const char *const modes[] = {"", "K", "U", "H", "G", "g", "", ""};
	bool switches = header->type == PERF_RECORD_SWITCH || header->type == PERF_RECORD_SWITCH_CPU_WIDE;
	const char *flag = header->type == PERF_RECORD_COMM ? "E" :
			   switches ? header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S" :
				      "M";
	const char *mode = modes[record_cpumode(header)];

	/* One bit means exec, switch out or data mapping, by the record's type. */
	buffer_add_format(text, "%s%-*s", mode, 6 - (int)strlen(mode),
			  header->misc & PERF_RECORD_MISC_MMAP_DATA ? flag : "");
}

static u64 wall_offset_of(const struct recording *recording)
{
	struct cursor clock = recording_feature(recording, FEATURE_CLOCK_DATA);

	cursor_take(&clock, 2 * sizeof(u32));

	u64 wall = cursor_u64(&clock);

	return wall - cursor_u64(&clock);
}

static void add_time_of_day(struct script *script, u64 time)
{
	u64 wall = time + script->wall_offset;
	time_t second = (time_t)(wall / NS_PER_SECOND);
	bool precise = script->options->nanoseconds;
	struct tm parts = {0};

	if (second != script->dated_second || !*script->date) {
		localtime_r(&second, &parts);
		strftime(script->date, sizeof(script->date), "%F %T.", &parts);
		script->dated_second = second;
	}
	buffer_add_string(script->text, script->date);
	buffer_add_decimal(script->text, wall % NS_PER_SECOND / (precise ? 1 : NS_PER_US), precise ? 9 : 6, '0');
	buffer_add_char(script->text, ' ');
}

static u64 relative_time(struct script *script, u64 time)
{
	u64 origin = script->time_origin ?: time;

	script->time_origin = script->options->since_previous ? MAX(origin, time) : origin;
	return time - MIN(origin, time);
}

static void add_start(struct script *script, const struct event_layout *layout, const struct replay_item *item)
{
	const struct sample *sample = &item->sample;
	struct buffer *text = script->text;
	unsigned fields = layout->fields;

	if (fields & FIELD_COMM) {
		const struct interned *comm = &script->replay->session.threads.comms.items.at[item->thread->comm];

		buffer_add_repeated(text, ' ', layout->chains ? 0 : COMM_WIDTH - (ptrdiff_t)comm->size);
		buffer_add(text, comm->bytes, comm->size);
		buffer_add_char(text, ' ');
	}
	if (fields & FIELD_PID) {
		add_id(text, sample->pid, 5);
		buffer_add_char(text, fields & FIELD_TID ? '/' : ' ');
	}
	if (fields & FIELD_TID) {
		add_id(text, sample->tid, fields & FIELD_PID ? -5 : 5);
		buffer_add_char(text, ' ');
	}
	if (fields & FIELD_CPU) {
		buffer_add_char(text, '[');
		if (sample->cpu < 0)
			buffer_add_format(text, "%03d", sample->cpu);
		else
			buffer_add_decimal(text, (u64)sample->cpu, 3, '0');
		buffer_add_string(text, "] ");
	}
	if (fields & FIELD_MISC)
		add_misc(text, item->record->header);
	if (fields & FIELD_TOD)
		add_time_of_day(script, sample->time);
	if (fields & FIELD_TIME) {
		bool relative = script->options->since_first || script->options->since_previous;

		buffer_add_seconds(text, relative ? relative_time(script, sample->time) : sample->time, 5,
				   script->options->nanoseconds);
		buffer_add_string(text, ": ");
	}
}

static void add_event_name(struct script *script, const struct event *event)
{
	/* In a stream the names may come after the events, but not after the samples. */
	if (unlikely(!script->event_width))
		vec_each (each, &script->replay->recording->events)
			script->event_width = MAX(script->event_width, (int)strlen((*each)->name));
	buffer_add_repeated(script->text, ' ', script->event_width - (ptrdiff_t)strlen(event->name));
	buffer_add_string(script->text, event->name);
	buffer_add_string(script->text, ": ");
}

static void add_data_address(struct script *script, const struct event_layout *layout, const struct replay_item *item)
{
	const struct perf_event_attr *attr = &item->sample.event->attr;
	u64 address = item->sample.address;
	bool faults = attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		      attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;

	if (attr->type == PERF_TYPE_SOFTWARE && faults)
		add_place(script, layout->style & ~(unsigned)STYLE_LINE, address,
			  frames_at_data(&script->replay->frames, item->thread, address));
	else
		buffer_add_hex(script->text, address, ADDRESS_WIDTH, ' ');
}

static void add_branch_end(struct script *script, const struct event_layout *layout, const struct thread *thread,
			   u64 address)
{
	struct frames *frames = &script->replay->frames;
	const struct frame *frame =
		frames_named(frames, frames_at(frames, thread, cpumode_of_address(address), address));

	if (layout->fields & FIELD_BRSTACK)
		buffer_add_format(script->text, "0x%" PRIx64, address);
	else
		frame_add_symbol(script->text, frame, true);
	if (layout->style & STYLE_DSO)
		frame_add_dso(script->text, frame, layout->style & STYLE_DSO_OFFSET);
	buffer_add_char(script->text, '/');
}

static void add_branches(struct script *script, const struct event_layout *layout, const struct replay_item *item)
{
	static const char *const kinds[16] = {"",    "COND",	"UNCOND", "IND",       "CALL",	   "IND_CALL",
					      "RET", "SYSCALL", "SYSRET", "COND_CALL", "COND_RET", "ERET",
					      "IRQ", "SERROR",	"NO_TX",  ""};

	for (u32 i = 0; i < item->sample.branch_count; i++) {
		const struct branch *branch = &item->sample.branches[i];

		buffer_add_string(script->text, layout->fields & FIELD_BRSTACK ? " " : "");
		add_branch_end(script, layout, item->thread, branch->from);
		add_branch_end(script, layout, item->thread, branch->to);
		buffer_add_format(script->text, "%c/%c/%c/%u/%s ", branch_prediction(branch),
				  branch->flags & BIT(2) ? 'X' : '-', branch->flags & BIT(3) ? 'A' : '-',
				  branch_cycles(branch), kinds[branch->flags >> 20 & 15]);
	}
}

static void add_chain(struct script *script, const struct event_layout *layout, const struct replay_item *item)
{
	frames_of_chain(&script->replay->frames, item->thread, &item->sample, script->options->max_stack ?: SIZE_MAX,
			&script->chain);
	buffer_add_char(script->text, '\n');
	vec_each (id, &script->chain) {
		struct frame_text text = frame_texts_get(&script->frames, layout->style, *id);

		buffer_add(script->text, text.lines, text.size);
	}
}

static bool admits_frame(struct script *script, u32 id)
{
	vec_grow_zeroed(&script->verdicts, id + 1);
	if (script->verdicts.at[id] == UNCHECKED) {
		const struct frame *frame = frames_named(&script->replay->frames, id);

		script->verdicts.at[id] =
			filter_admits_code(&script->replay->filter, frame->dso, frame->symbol) ? ADMITTED : LEFT_OUT;
	}
	return script->verdicts.at[id] == ADMITTED;
}

static void add_sample(struct script *script, const struct replay_item *item)
{
	const struct sample *sample = &item->sample;
	const struct event_layout *layout = layout_of(script, sample->event);
	struct frames *frames = &script->replay->frames;
	unsigned fields = layout->fields;

	if (!fields || (filter_has_frames(&script->replay->filter) &&
			!admits_frame(script, frames_at(frames, item->thread, sample->cpumode, sample->ip))))
		return;
	add_start(script, layout, item);
	if (fields & FIELD_PERIOD) {
		buffer_add_decimal(script->text, sample->period, 10, ' ');
		buffer_add_char(script->text, ' ');
	}
	if (fields & FIELD_EVENT)
		add_event_name(script, sample->event);
	if (fields & FIELD_TRACE && sample->raw_size)
		traces_add_text(&script->replay->traces, script->text, item->thread, sample);
	if (fields & FIELD_ADDR)
		add_data_address(script, layout, item);
	if (fields & FIELD_DATA_SRC) {
		size_t start = script->text->size;

		data_source_text_add(script->text, sample->data_source);
		script->source_width = MAX(script->source_width, script->text->size - start);
		buffer_add_repeated(script->text, ' ', (ptrdiff_t)(start + script->source_width - script->text->size));
	}
	if (fields & FIELD_WEIGHT)
		buffer_add_decimal(script->text, sample->weight, 16, ' ');
	if (fields & FIELD_INS_LAT)
		buffer_add_decimal(script->text, sample->instruction_latency, 16, ' ');
	if (layout->chains) {
		add_chain(script, layout, item);
	} else if (fields & FIELD_IP) {
		buffer_add_char(script->text, ' ');
		add_place(script, layout->style, sample->ip,
			  frames_at(frames, item->thread, sample->cpumode, sample->ip));
	}
	if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM))
		add_branches(script, layout, item);
	buffer_add_char(script->text, '\n');
}

static bool is_shown(const struct script_options *options, u32 type)
{
	const bool by_type[] = {
		[PERF_RECORD_COMM] = options->show_tasks,
		[PERF_RECORD_FORK] = options->show_tasks,
		[PERF_RECORD_EXIT] = options->show_tasks,
		[PERF_RECORD_MMAP] = options->show_mappings,
		[PERF_RECORD_MMAP2] = options->show_mappings,
		[PERF_RECORD_SWITCH] = options->show_switches,
		[PERF_RECORD_SWITCH_CPU_WIDE] = options->show_switches,
		[PERF_RECORD_LOST] = options->show_lost,
		[PERF_RECORD_NAMESPACES] = options->show_namespaces,
		[PERF_RECORD_KSYMBOL] = options->show_bpf || options->show_text_pokes,
		[PERF_RECORD_BPF_EVENT] = options->show_bpf,
		[PERF_RECORD_CGROUP] = options->show_cgroups,
		[PERF_RECORD_TEXT_POKE] = options->show_text_pokes,
	};

	return type < ARRAY_SIZE(by_type) && by_type[type];
}

/* The thread that a record is about, which need not be the one that was running. */
static struct thread *subject_of(struct script *script, const struct replay_item *item)
{
	const struct record_header *header = item->record->header;
	const struct task_record *task = (const void *)header;
	const struct comm_record *named = (const void *)header;
	struct threads *threads = &script->replay->session.threads;

	switch (header->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return threads_get(threads, task->pid, task->tid);
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_NAMESPACES:
		return threads_get(threads, named->pid, named->tid);
	default:
		return threads_get(threads, item->sample.pid, item->sample.tid);
	}
}

static void add_other(struct script *script, struct replay_item *item)
{
	const struct replay *replay = script->replay;
	u32 type = item->record->header->type;

	if (type == RECORD_FINISHED_ROUND && script->options->show_rounds)
		record_text_add(script->text, item->record, &script->replay->frames);
	if (!is_shown(script->options, type))
		return;
	item->thread = subject_of(script, item);
	if (item->sample.time && !filter_admits_moment(&replay->filter, &item->sample))
		return;
	if (filter_admits_thread(&replay->filter, &replay->session.threads, item->thread)) {
		add_start(script, layout_of(script, item->record->event), item);
		record_text_add(script->text, item->record, &script->replay->frames);
	}
}

int script_text_print(struct output *output, struct replay *replay, const struct script_options *options)
{
	struct script script = {
		&output->text, replay, options, {&replay->frames, .files.full_paths = options->full_paths}};
	unsigned styles = 0;

	if (field_choices_check(&options->fields, replay->recording))
		return -1;
	script.wall_offset = wall_offset_of(replay->recording);
	vec_each (event, &replay->recording->events)
		styles |= layout_of(&script, *event)->style;
	frames_prepare(&replay->frames,
		       (styles & STYLE_INLINED ? WITH_INLINED : 0U) | (styles & STYLE_LINE ? WITH_LINES : 0U));
	for (struct replay_item item; replay_next(replay, &item);) {
		if (!item.thread)
			add_other(&script, &item);
		else if (filter_admits_moment(&replay->filter, &item.sample) &&
			 filter_admits_thread(&replay->filter, &replay->session.threads, item.thread))
			add_sample(&script, &item);
		output_flush_if_full(output);
		if (unlikely(reader_would_block(replay->reader)))
			output_flush(output);
	}
	frame_texts_release(&script.frames);
	vec_release(&script.verdicts);
	vec_release(&script.layouts);
	vec_release(&script.chain);
	return 0;
}
