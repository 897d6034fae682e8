/* pprof's profile.proto, gzipped. A location's address is its offset in the file, so every mapping starts at 0. */
#include "export/formats.h"

#include "base/compress.h"
#include "base/text.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14
};
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING, LABEL_NUMBER };
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

struct encoder {
	const struct profile *profile;
	const struct flame *flame;
	struct buffer out, message, part;
	struct interner strings;
	TABLE(struct {
		struct {
			u64 name, system_name, file;
		} key;
	}) functions;
	u32_vec location_of_frame; /* 0 until it is needed */
	u32_vec frames;		   /* by location, less one */
	VEC(struct buffer) labels; /* encoded, by circumstance */
	TABLE(struct mapped_file {
		struct dso *key;
		u64 limit, own_period;
		bool has_lines;
	}) mappings;
};

static void add_number(struct buffer *out, u64 field, u64 value)
{
	buffer_add_varint(out, field << 3);
	buffer_add_varint(out, value);
}

static void add_bytes(struct buffer *out, u64 field, const void *bytes, size_t size)
{
	buffer_add_varint(out, field << 3 | 2);
	buffer_add_varint(out, size);
	buffer_add(out, bytes, size);
}

/* Empties `message`. */
static void add_message(struct buffer *out, u64 field, struct buffer *message)
{
	add_bytes(out, field, message->at, message->size);
	message->size = 0;
}

static u64 string_id(struct encoder *encoder, const char *string)
{
	AUTO_BUFFER printable = {0};

	buffer_add_printable(&printable, string);
	return intern(&encoder->strings, buffer_string(&printable), printable.size);
}

static void add_value_type(struct encoder *encoder, u64 field, const char *type, const char *unit)
{
	add_number(&encoder->message, VALUE_TYPE_TYPE, string_id(encoder, type));
	add_number(&encoder->message, VALUE_TYPE_UNIT, string_id(encoder, unit));
	add_message(&encoder->out, field, &encoder->message);
}

static void add_label(struct encoder *encoder, struct buffer *out, const char *key, u64 field, u64 value)
{
	add_number(&encoder->part, LABEL_KEY, string_id(encoder, key));
	add_number(&encoder->part, field, value);
	add_message(out, SAMPLE_LABEL, &encoder->part);
}

static const struct buffer *labels_of(struct encoder *encoder, u32 id)
{
	const struct circumstance *circumstance = &encoder->profile->tally.circumstances.at[id].key;
	struct buffer *labels = &encoder->labels.at[id];

	if (!labels->size) {
		add_label(encoder, labels, "comm", LABEL_STRING,
			  string_id(encoder,
				    threads_comm(&encoder->profile->replay->session.threads, circumstance->comm)));
		add_label(encoder, labels, "pid", LABEL_NUMBER, (u64)circumstance->pid);
		add_label(encoder, labels, "tid", LABEL_NUMBER, (u64)circumstance->tid);
	}
	return labels;
}

static void add_location_id(struct encoder *encoder, u32 frame)
{
	if (!encoder->location_of_frame.at[frame]) {
		vec_push(&encoder->frames, frame);
		encoder->location_of_frame.at[frame] = (u32)encoder->frames.count;
	}
	buffer_add_varint(&encoder->part, encoder->location_of_frame.at[frame]);
}

static void add_sample(struct encoder *encoder, const struct row *row)
{
	const struct stack_node *stacks = encoder->profile->tally.stacks.nodes.at;
	const struct buffer *labels = labels_of(encoder, row->key.circumstance);

	add_location_id(encoder, row->key.frame);
	for (u32 stack = profile_callers_of(encoder->profile, row); stack != NO_STACK; stack = stacks[stack].key.parent)
		add_location_id(encoder, stacks[stack].key.item);
	add_message(&encoder->message, SAMPLE_LOCATIONS, &encoder->part);
	buffer_add_varint(&encoder->part, row->weight.samples);
	buffer_add_varint(&encoder->part, row->weight.period);
	add_message(&encoder->message, SAMPLE_VALUES, &encoder->part);
	buffer_add(&encoder->message, labels->at, labels->size);
	add_message(&encoder->out, PROFILE_SAMPLE, &encoder->message);
	table_get(&encoder->mappings, encoder->profile->replay->frames.table.at[row->key.frame].dso)->own_period +=
		row->weight.period;
}

static void add_line(struct encoder *encoder, u32 site_id)
{
	const struct sites *sites = &encoder->profile->sites;
	const struct site *site = &sites->table.at[site_id];
	u64 name = string_id(encoder, encoder->flame->labels.at[encoder->flame->label_of_site.at[site_id] - 1].name);
	u64 system_name = site->key.symbol ? string_id(encoder, site->key.symbol->linkage_name) : name;
	u64 file =
		site->key.file == NO_FILE ? 0 : string_id(encoder, sites->files.paths.items.at[site->key.file].bytes);
	__auto_type function = table_get(&encoder->functions, {name, system_name, file});

	add_number(&encoder->part, LINE_FUNCTION, table_id(&encoder->functions, function) + 1);
	add_number(&encoder->part, LINE_NUMBER, site->key.line);
	add_message(&encoder->message, LOCATION_LINE, &encoder->part);
}

static void add_location(struct encoder *encoder, u32 frame_id)
{
	const struct sites *sites = &encoder->profile->sites;
	const struct frame *frame = &encoder->profile->replay->frames.table.at[frame_id];
	struct mapped_file *mapping = table_get(&encoder->mappings, frame->dso);

	mapping->limit = MAX(mapping->limit, range_end(frame->key.offset, 1));
	mapping->has_lines |= frame->place.file != NULL;
	add_number(&encoder->message, LOCATION_ID, encoder->location_of_frame.at[frame_id]);
	add_number(&encoder->message, LOCATION_MAPPING, table_id(&encoder->mappings, mapping) + 1);
	add_number(&encoder->message, LOCATION_ADDRESS, frame_instruction(frame));
	for (u32 i = sites->frame_start.at[frame_id + 1]; i > sites->frame_start.at[frame_id]; i--)
		add_line(encoder, sites->of_frames.at[i - 1]);
	add_message(&encoder->out, PROFILE_LOCATION, &encoder->message);
}

static void add_mapping(struct encoder *encoder, const struct mapped_file *mapping)
{
	struct build_id id = dso_build_id(mapping->key);

	add_number(&encoder->message, MAPPING_ID, table_id(&encoder->mappings, mapping) + 1);
	add_number(&encoder->message, MAPPING_LIMIT, mapping->limit);
	add_number(&encoder->message, MAPPING_FILE, string_id(encoder, mapping->key->long_name));
	add_number(&encoder->message, MAPPING_BUILD_ID, string_id(encoder, build_id_text(&id).hex));
	add_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
	for (u64 field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINED; field++)
		add_number(&encoder->message, field, mapping->has_lines);
	add_message(&encoder->out, PROFILE_MAPPING, &encoder->message);
}

/* pprof takes the first mapping for the program's. */
static void add_mappings(struct encoder *encoder)
{
	const struct mapped_file *program = NULL;

	vec_each (mapping, &encoder->mappings)
		if (mapping->key->kind == DSO_FILE && !strstr(mapping->key->short_name, ".so") &&
		    (!program || mapping->own_period > program->own_period))
			program = mapping;
	if (program)
		add_mapping(encoder, program);
	vec_each (mapping, &encoder->mappings)
		if (mapping != program)
			add_mapping(encoder, mapping);
}

static void add_functions(struct encoder *encoder)
{
	vec_each (function, &encoder->functions) {
		add_number(&encoder->message, FUNCTION_ID, table_id(&encoder->functions, function) + 1);
		add_number(&encoder->message, FUNCTION_NAME, function->key.name);
		add_number(&encoder->message, FUNCTION_SYSTEM_NAME, function->key.system_name);
		add_number(&encoder->message, FUNCTION_FILE, function->key.file);
		add_message(&encoder->out, PROFILE_FUNCTION, &encoder->message);
	}
}

static void encoder_release(struct encoder *encoder)
{
	buffer_release(&encoder->out);
	buffer_release(&encoder->message);
	buffer_release(&encoder->part);
	interner_release(&encoder->strings);
	table_release(&encoder->functions);
	vec_release(&encoder->location_of_frame);
	vec_release(&encoder->frames);
	vec_each (labels, &encoder->labels)
		buffer_release(labels);
	vec_release(&encoder->labels);
	table_release(&encoder->mappings);
}

void pprof_write(struct output *output, const struct exported *exported)
{
	const struct histogram *histogram = exported->histogram;
	const struct profile *profile = histogram->profile;
	const struct view *view = histogram->view;
	const char *type = view->counts_time && !view->has_waits ? "cpu" : view->title,
		   *unit = view->counts_time ? "nanoseconds" : "count";
	AUTO(encoder_release) struct encoder encoder = {profile, exported->flame};

	string_id(&encoder, "");
	vec_grow_zeroed(&encoder.location_of_frame, profile->replay->frames.table.count);
	vec_grow_zeroed(&encoder.labels, profile->tally.circumstances.count);
	add_value_type(&encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
	add_value_type(&encoder, PROFILE_SAMPLE_TYPE, type, unit);
	add_value_type(&encoder, PROFILE_PERIOD_TYPE, type, unit);
	add_number(&encoder.out, PROFILE_PERIOD, view->total.period / view->total.samples);
	add_number(&encoder.out, PROFILE_DEFAULT_SAMPLE_TYPE, string_id(&encoder, type));
	add_number(&encoder.out, PROFILE_TIME, profile->replay->recording->written_at);
	for (u32 row = 0; row < profile->tally.rows.count; row++)
		if (histogram_admits_row(histogram, row))
			add_sample(&encoder, &profile->tally.rows.at[row]);
	vec_each (frame, &encoder.frames)
		add_location(&encoder, *frame);
	add_mappings(&encoder);
	add_functions(&encoder);
	vec_each (string, &encoder.strings.items)
		add_bytes(&encoder.out, PROFILE_STRING, string->bytes, string->size);
	compress_gzip(&output->text, encoder.out.at, encoder.out.size);
}
