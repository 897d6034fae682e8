#include "session/rewriter.h"

#include "base/error.h"
#include "data/features.h"
#include "data/private.h"
#include "session/number-names.h"
#include "symbol/kernel-files.h"
#include "symbol/kernel-symbols.h"

#include <signal.h>

#define FLUSH_BYTES (256 * KIB)

struct rewriter {
	const struct rewrite_options *options;
	struct progress progress;
	struct reader *reader;
	struct session session;
	struct recording written;
	struct destination destination;
	struct writer writer;
	struct transcriber transcriber;
	struct number_names numbers;
	size_t dsos_listed, entries_copied;
	struct interner listed; /* path and id */
};

/* Sections with offsets into the old file, or about its form, do not carry over. */
static void copy_features(struct recording *to, const struct recording *from)
{
	static const enum feature dropped[] = {FEATURE_BUILD_ID,   FEATURE_AUXTRACE,   FEATURE_DIR_FORMAT,
					       FEATURE_COMPRESSED, FEATURE_EVENT_DESC, FEATURE_GROUP_DESC};
	u64 wanted = BIT(FEATURES_KNOWN) - 1;

	for (size_t i = 0; i < ARRAY_SIZE(dropped); i++)
		wanted &= ~BIT(dropped[i]);
	for (enum feature feature = 0; feature < FEATURES_KNOWN; feature++) {
		bool is_string = (feature >= FEATURE_HOSTNAME && feature <= FEATURE_ARCH) ||
				 feature == FEATURE_CPUDESC || feature == FEATURE_CPUID;

		if (!(wanted & BIT(feature)) || !recording_has_feature(from, feature))
			continue;
		/* Tracing data says its own byte order. */
		if (!from->foreign || feature == FEATURE_TRACING_DATA)
			recording_set_feature(to, feature, from->features[feature].bytes, from->features[feature].size);
		else if (is_string)
			recording_set_feature_string(to, feature, recording_feature_string(from, feature));
	}
}

static void list_build_id(struct rewriter *rewriter, struct recorded_build_id entry)
{
	AUTO_BUFFER key = {0};

	buffer_add(&key, entry.id.bytes, sizeof(entry.id.bytes));
	buffer_add_string(&key, entry.path);
	if (!entry.id.size || !intern_is_new(&rewriter->listed, key.at, key.size))
		return;
	vec_push(&rewriter->written.build_ids, entry);
	if (rewriter->destination.stream)
		build_id_record_build(&rewriter->writer.ahead, &entry, RECORD_HEADER_BUILD_ID);
}

static void list_dso(void *context, struct dso *dso)
{
	struct rewriter *rewriter = context;
	struct build_id id = dso_build_id(dso);

	if (rewriter->options->build_ids == BUILD_IDS_AS_THEY_ARE)
		return;
	if (!id.size && dso_is_kernel_or_module(dso))
		id = kernel_known_build_id(dso);
	else if (!id.size && !dso->identity.hash.size && dso_image(dso))
		id = dso->image->build_id;
	if (id.size)
		verbose("build id found for %s: %s", dso->long_name, build_id_text(&id).hex);
	list_build_id(rewriter, dso_build_id_entry(dso, id));
}

static void list_new(struct rewriter *rewriter)
{
	const struct recording *input = reader_recording(rewriter->reader);
	const struct dsos *dsos = &rewriter->session.dsos;

	while (rewriter->entries_copied < input->build_ids.count)
		list_build_id(rewriter, input->build_ids.at[rewriter->entries_copied++]);
	while (rewriter->options->build_ids == BUILD_IDS_OF_ALL && rewriter->dsos_listed < dsos->all.count)
		list_dso(rewriter, dsos->all.at[rewriter->dsos_listed++]);
}

/* The writer makes these anew. */
static bool is_remade(const struct rewriter *rewriter, const struct record_header *header)
{
	const struct private_record *private = private_record_from(header);

	if (private &&
	    (private->type == PRIVATE_OBJECT || private->type == PRIVATE_NAMES || private->type == PRIVATE_DETAILS))
		return rewriter->transcriber.options.embedding != EMBED_NOTHING;
	if (private)
		return private->type == PRIVATE_START || private->type == PRIVATE_END ||
		       private->type == PRIVATE_TRACING_DATA;
	switch (header->type) {
	case RECORD_HEADER_ATTR:
	case RECORD_HEADER_EVENT_TYPE:
	case RECORD_HEADER_TRACING_DATA:
	case RECORD_HEADER_BUILD_ID:
	case RECORD_HEADER_FEATURE:
	case RECORD_FINISHED_ROUND:
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		return true;
	default:
		return header->type == RECORD_EVENT_UPDATE &&
		       ((const struct event_update_record *)header)->kind == EVENT_UPDATE_NAME;
	}
}

static void take_record(struct rewriter *rewriter, const struct record *record)
{
	const struct record_header *header = record->header;
	struct sample sample;

	if (likely(header->type == PERF_RECORD_SAMPLE)) {
		if (!sample_decode(record, &sample) || record->event->index >= rewriter->written.events.count) {
			reader_reject(rewriter->reader, record);
			return;
		}
		if (rewriter->options->names_numbers)
			number_names_take(&rewriter->numbers, &rewriter->transcriber.traces, &sample,
					  &rewriter->writer);
		transcriber_take_sample(&rewriter->transcriber, record, &sample);
		return;
	}
	if (!session_apply(&rewriter->session, record)) {
		reader_reject(rewriter->reader, record);
		return;
	}
	list_new(rewriter);
	transcriber_note(&rewriter->transcriber, record);
	if (header->type == RECORD_AUXTRACE) {
		transcriber_flush(&rewriter->transcriber);
		writer_write_plain(&rewriter->writer, header, header->size + *(const loose_u64 *)(header + 1));
	} else if (!is_remade(rewriter, header)) {
		writer_add_aligned(&rewriter->writer, header);
	}
}

static int copy_records(struct rewriter *rewriter)
{
	bool checked = false;

	list_new(rewriter);
	for (const struct record *record; !rewriter->writer.failure && (record = reader_next(rewriter->reader));) {
		if (unlikely(!checked) && record->header->type == PERF_RECORD_SAMPLE) {
			checked = true;
			if (rewriter->session.dsos.kernel && kernel_file_check_given(rewriter->session.dsos.kernel))
				return -1;
		}
		take_record(rewriter, record);
		if (rewriter->writer.pending.size >= FLUSH_BYTES || unlikely(reader_would_block(rewriter->reader)))
			transcriber_flush(&rewriter->transcriber);
	}
	return 0;
}

/*
 * Names that the input has already are kept as they are if nothing more is asked for. Otherwise they are read like
 * any others and written again, since objects are numbered anew.
 */
static enum embedding settle_embedding(const struct rewriter *rewriter)
{
	enum embedding asked = rewriter->options->embedding;

	return asked && reader_is_ours(rewriter->reader) ? EMBED_ALL : asked;
}

static int rewrite(struct rewriter *rewriter)
{
	const struct rewrite_options *options = rewriter->options;
	const struct recording *input = reader_recording(rewriter->reader);
	struct transcriber_options stage = {settle_embedding(rewriter), options->build_ids != BUILD_IDS_AS_THEY_ARE,
					    list_dso, rewriter};

	if (reader_check_output(rewriter->reader, options->output) ||
	    (options->names_numbers && number_names_init(&rewriter->numbers, &rewriter->session)))
		return -1;
	if (destination_open(&rewriter->destination, options->output))
		return -1;
	copy_features(&rewriter->written, input);
	transcriber_describe_events(&rewriter->written, input, options->unwinds);
	transcriber_init(&rewriter->transcriber, &stage, &rewriter->session, &rewriter->writer);
	writer_start(&rewriter->writer, &rewriter->destination, &rewriter->written, (int)options->compression_level);
	if (copy_records(rewriter))
		return -1;
	list_new(rewriter);
	transcriber_finish(&rewriter->transcriber);
	progress_clear(&rewriter->progress);
	if (options->on_end)
		options->on_end(options->context, &rewriter->transcriber);
	else if (stage.embedding)
		embedder_pass_on_details(&rewriter->transcriber.embedder);
	if (writer_finish(&rewriter->writer)) {
		if (rewriter->writer.failure == EPIPE)
			die_of_signal(SIGPIPE);
		return destination_complain(&rewriter->destination, rewriter->writer.failure);
	}

	int status = destination_publish(&rewriter->destination) | reader_finish(rewriter->reader);

	return dsos_explain_missing_names(&rewriter->session.dsos, false) | status;
}

int rewrite_recording(const struct rewrite_options *options)
{
	struct rewriter rewriter = {options, .destination.fd = -1};
	struct input_options input = options->input;

	input.keeps_traces = true;
	if (symbol_options_check(&options->symbols) || !(rewriter.reader = reader_open(&input, &rewriter.progress)))
		return -1;
	session_init(&rewriter.session, reader_recording(rewriter.reader), &options->symbols);

	int status = rewrite(&rewriter);

	transcriber_release(&rewriter.transcriber);
	number_names_release(&rewriter.numbers);
	writer_release(&rewriter.writer);
	destination_close(&rewriter.destination);
	recording_release(&rewriter.written);
	interner_release(&rewriter.listed);
	session_release(&rewriter.session);
	reader_free(rewriter.reader);
	return status;
}
