/* Writes the names of the frames that samples hit into the recording, ahead of those samples. */
#pragma once

#include "data/writer.h"
#include "session/frames.h"
#include "symbol/embedded.h"

struct embedded_object {
	u32 number;		 /* in the recording; 0 until it has been declared */
	embedded_name_vec names; /* that wait for the next flush */
	placement_vec placements;
	embedded_name_vec late_names; /* that were written after their samples, and so are repeated at the end */
	placement_vec all_placements; /* by time */
};

/* Zero-initialise, and set the first three. */
struct embedder {
	struct frames *frames;
	struct writer *writer;
	bool only_generated;		     /* names of JIT code alone */
	VEC(struct embedded_object) objects; /* by dso */
	u32 object_count;
	u32_vec waiting; /* the dsos that have something for the next flush */
	size_t frames_done;
	TABLE(struct {
		struct {
			u64 dso_id, address, offset;
		} key;
	}) written;
	u32_vec unplaced; /* frames of generated code that its runtime has not named yet */
	bool logs_grew;	  /* set this when a JIT log has, to try those again */
};

void embedder_release(struct embedder *embedder);

/* Call when a dso is first hit, before the sample is added to the writer. */
void embedder_declare(struct embedder *embedder, const struct first_hit *hit, u64 time);
/* Call after each sample's frames have been made. */
void embedder_take_frames(struct embedder *embedder);
/* Adds the names that are waiting: ahead of the writer's pending records, or with `last`, to those that end the file.
 */
void embedder_flush(struct embedder *embedder, bool last);
/* Adds the details that the input had, under their new numbers. */
void embedder_pass_on_details(struct embedder *embedder);
/* Adds what details_write() made, to the records that end the file. */
void embedder_add_details(const struct embedder *embedder, const struct dso *dso, const struct buffer *packed);
