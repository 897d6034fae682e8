#include "record/output.h"

#include "base/clock.h"
#include "base/error.h"
#include "event/host-features.h"
#include "session/snapshot.h"

#define FLUSH_BYTES (256 * KIB)
#define USUAL_HISTORY (32 * MIB)

static int check_options(const struct record_output *output)
{
	const struct record_options *options = output->options;
	const struct rotation_options *rotation = &options->rotation;
	bool cuts = rotation->enabled || options->overwrite;

	if ((cuts || rotation->timestamped) && !output->destination.temporary)
		return error("--switch-output, --overwrite and --timestamp-filename make files, so -o cannot be %s; "
			     "give it a file's name",
			     options->output);
	if (rotation->most_files && !cuts)
		return error("--switch-max-files counts the files of --switch-output; add that");
	if (rotation->size && options->overwrite)
		return error("with --overwrite a file's size is set by -m; give --switch-output a time, or signal");
	vec_each (spec, &options->events.specs)
		if (cuts && spec->reads_group)
			return error("the samples of %s count from the first on, so a file cannot start after it; "
				     "leave out :S",
				     spec->name);
	return 0;
}

int record_output_open(struct record_output *output, const struct record_options *options)
{
	*output = (struct record_output){options, .rotation.options = options->rotation};
	return destination_open(&output->destination, options->output) ? -1 : check_options(output);
}

int record_output_complain(struct record_output *output)
{
	const struct destination *destination = &output->destination;
	bool said = output->failed;

	output->failed = true;
	if (said || output->writer.failure == EPIPE)
		return -1;
	if (destination->temporary || destination->stream)
		return destination_complain(destination, output->writer.failure);
	return error("cannot write to %s: %s; recording stopped there, and what came before is readable.\n"
		     "Make room, choose another place with -o, or write less with -z or a lower -F",
		     destination->path, strerror(output->writer.failure));
}

static int start_file(struct record_output *output)
{
	const struct record_options *options = output->options;
	const struct sampler *sampler = output->sampler;
	const struct feature_body *formats = &sampler->recording->features[FEATURE_TRACING_DATA];
	struct recording *written = &output->written;

	transcriber_describe_events(written, sampler->recording, !options->no_unwind);
	if (sampler->waits)
		waits_describe_event(written->events.at[sampler->waits->index]);
	if (formats->bytes)
		recording_set_feature(written, FEATURE_TRACING_DATA, formats->bytes, formats->size);
	host_features_add(written, options->arguments, options->sampling.clock);
	output->rotation.file_began = clock_ns(CLOCK_MONOTONIC);
	return writer_start(&output->writer, &output->destination, written, (int)options->compression_level) ?
		       record_output_complain(output) :
		       0;
}

int record_output_start(struct record_output *output, const struct sampler *sampler, struct scribe *scribe)
{
	size_t chosen = output->options->sampling.ring_size * sampler->target->cpus.count;

	output->sampler = sampler;
	output->scribe = scribe;
	if (output->options->overwrite)
		output->history = (struct history){&scribe->transcriber, chosen ? chosen : USUAL_HISTORY};
	return start_file(output);
}

int record_output_publish(struct record_output *output)
{
	output->rotation.opening_size = output->writer.size;
	return output->history.capacity ? 0 : destination_publish(&output->destination);
}

size_t record_output_batch(const struct record_output *output)
{
	u64 limit = output->history.capacity ? output->history.capacity : output->rotation.options.size;

	return limit ? MIN(limit / 16, FLUSH_BYTES) : FLUSH_BYTES;
}

void record_output_flush(struct record_output *output)
{
	if (output->history.capacity)
		history_take(&output->history);
	else
		transcriber_flush(&output->scribe->transcriber);
}

/*
 * A ring reports its losses with its next record, so those at the very end show only in the events' own counts.
 * These go in the last file, less what the files before it have reported.
 */
static void write_lost_totals(struct record_output *output)
{
	struct summary *summary = output->scribe->setup.summary;
	u64 total = 0, reported = output->lost_before, tracking_total = sampler_lost(output->sampler, NULL);

	vec_each (event, &output->written.events) {
		u64 lost = sampler_lost(output->sampler, output->sampler->recording->events.at[(*event)->index]);
		struct lost_samples_record record = {{PERF_RECORD_LOST_SAMPLES, 0, 0}, lost - MIN(lost, reported)};

		if (record.lost)
			record_build(&output->writer.pending, &record, sizeof(record), NULL, *event, NULL);
		reported -= lost - record.lost;
		total += lost;
	}
	summary->lost = MAX(summary->lost, total);
	if (tracking_total > summary->lost_tracking) {
		struct private_tracking_lost tracking = {tracking_total - summary->lost_tracking};

		summary->lost_tracking = tracking_total;
		private_record_build(&output->writer.pending, &output->written, PRIVATE_TRACKING_LOST, 0, &tracking,
				     sizeof(tracking));
	}
}

static int finish_file(struct record_output *output, bool timestamped)
{
	struct summary *summary = output->scribe->setup.summary;

	if (output->failed)
		return -1;
	if (output->history.capacity)
		history_write(&output->history);
	scribe_finish(output->scribe);

	int status = writer_finish(&output->writer);

	/* Even a part of a flight recorder's file is worth having. */
	output->failed = destination_publish(&output->destination);
	if (status || output->failed)
		return record_output_complain(output);
	summary->path = timestamped ? rotation_file_away(&output->rotation, output->destination.path) :
				      output->destination.path;
	summary->size += output->writer.size;
	summary->unpacked_size += output->writer.unpacked_size;
	summary->files++;
	output->failed = !summary->path;
	if (timestamped && summary->path)
		notice("[ perf record: Dump %s ]", summary->path);
	return output->failed ? -1 : 0;
}

static void close_file(struct record_output *output)
{
	writer_release(&output->writer);
	recording_release(&output->written);
	destination_close(&output->destination);
	output->writer = (struct writer){0};
	output->written = (struct recording){0};
}

void record_output_switch(struct record_output *output)
{
	if (finish_file(output, true))
		return;
	close_file(output);
	output->lost_before = output->scribe->setup.summary->lost;
	transcriber_restart(&output->scribe->transcriber);
	output->failed = destination_open(&output->destination, output->options->output) || start_file(output);
	if (output->failed)
		return;
	session_snapshot(&output->scribe->session, &output->writer.pending);
	record_output_flush(output);
	output->failed = record_output_publish(output);
}

int record_output_finish(struct record_output *output)
{
	const struct rotation_options *rotation = &output->rotation.options;

	if (!output->failed)
		write_lost_totals(output);
	return finish_file(output, rotation->enabled || rotation->timestamped || output->rotation.finished.count);
}

void record_output_release(struct record_output *output)
{
	close_file(output);
	history_release(&output->history);
	rotation_release(&output->rotation);
}
