/* Turns addresses into frames: small integers for places in dsos, each named once however often it is hit. */
#pragma once

#include "base/progress.h"
#include "session/chains.h"
#include "symbol/lines.h"
#include "symbol/preloader.h"

enum frame_kind {
	FRAME_EXACT,	/* the instruction that was running */
	FRAME_RETURN,	/* a return address, which belongs to the call before it */
	FRAME_VARIABLE, /* `offset` is a link-time address in the dso's data */
};

struct frame {
	struct frame_key {
		u64 offset;
		u32 dso_id;
		u32 kind; /* and above its two bits, the placement of generated code */
	} key;
	struct dso *dso;
	struct symbol *symbol;		    /* NULL when it cannot be named */
	u64 address;			    /* in the symbol's terms */
	const struct inlined_call *inlined; /* the innermost, if the frames have WITH_INLINED */
	struct source_place place;	    /* if they have WITH_LINES */
	bool named;			    /* all these have been looked up */
};

static inline enum frame_kind frame_kind(const struct frame *frame)
{
	return frame->key.kind & 3;
}

/* See jit_code_placement_at(). */
static inline u32 frame_placement(const struct frame *frame)
{
	return frame->key.kind >> 2;
}

/* An offset within the instruction that the frame stands for. */
static inline u64 frame_instruction(const struct frame *frame)
{
	return frame->key.offset - (frame_kind(frame) == FRAME_RETURN);
}

/* The same in the symbol's terms, once it is named. */
static inline u64 frame_code_address(const struct frame *frame)
{
	return frame->address - (frame_kind(frame) == FRAME_RETURN);
}

struct first_hit {
	struct dso *dso;
	u64 address; /* at run time */
	s32 pid;
	u16 cpumode;
};

struct frames {
	unsigned details;
	struct session *session;
	TABLE(struct frame) table;
	struct cached_frame *cache;
	int cache_bits;
	u64 misses;
	struct chains chains;
	struct preloader preloader;
	void (*on_first_hit)(void *context, const struct first_hit *hit);
	void *on_first_hit_context;
	bool skips_names; /* no frame will be named, so none need be to tell what kind its caller is */
	u32 forgettings;  /* calls of frames_forget_hits() */
	struct symbol marks[MARKS];
};

void frames_init(struct frames *frames, struct session *session);
void frames_release(struct frames *frames);

/* The next sample in any dso is its first hit again. */
void frames_forget_hits(struct frames *frames);

/* Call before the first frame, with the details that naming is to add. */
void frames_prepare(struct frames *frames, unsigned details);
/* Promises not to call frames_named() before frames_name_all(). Loading can then start early. */
void frames_defer_names(struct frames *frames);

/* The frame of an instruction in the thread's address space as it is now. The kernel's needs no thread. */
u32 frames_at(struct frames *frames, const struct thread *thread, u16 cpumode, u64 address);
/* The frame of a data address, which may also be code. */
u32 frames_at_data(struct frames *frames, const struct thread *thread, u64 address);
/* Replaces `stack` by at most `limit` frames of the sample's call chain, innermost first. Unwinds a stack copy. */
void frames_of_chain(struct frames *frames, const struct thread *thread, const struct sample *recorded, size_t limit,
		     u32_vec *stack);

/* The same for a chain that chains_complete() has been through. */
void frames_of_plain_chain(struct frames *frames, const struct thread *thread, const struct sample *sample,
			   size_t limit, u32_vec *stack);
/* Counts what is mapped there as hit, without making a frame. */
void frames_mark_hit(struct frames *frames, const struct thread *thread, u16 cpumode, u64 address);

/* Valid until a frame is added. */
const struct frame *frames_named(struct frames *frames, u32 id);
/* Names every frame so far, working on several dsos at once. */
void frames_name_all(struct frames *frames, struct progress *progress);
