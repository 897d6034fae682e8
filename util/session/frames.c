#include "session/frames.h"

#include "base/workers.h"
#include "symbol/kernel-symbols.h"

enum { FIRST_CACHE_BITS = 15, MOST_CACHE_BITS = 19 };

/* Direct-mapped, so that memory stays level however many processes come and go. */
struct cached_frame {
	u64 address;
	u32 context; /* see context_of(); 0 is an empty entry */
	u32 frame : 31;
	u32 interrupted : 1; /* the next frame out was interrupted, and made no call */
};

void frames_init(struct frames *frames, struct session *session)
{
	*frames = (struct frames){.session = session,
				  .cache = memory_zeroed(BIT(FIRST_CACHE_BITS), sizeof(*frames->cache)),
				  .cache_bits = FIRST_CACHE_BITS};
	chains_init(&frames->chains, session->recording);
}

void frames_release(struct frames *frames)
{
	preloader_stop(&frames->preloader);
	table_release(&frames->table);
	free(frames->cache);
	chains_release(&frames->chains);
}

void frames_forget_hits(struct frames *frames)
{
	vec_each (dso, &frames->session->dsos.all)
		(*dso)->hit = false;
	frames->forgettings++;
	memset(frames->cache, 0, BIT(frames->cache_bits) * sizeof(*frames->cache));
}

void frames_prepare(struct frames *frames, unsigned details)
{
	frames->details = details;
	if (details & WITH_LINES)
		memory_separate_heaps();
	dsos_download_ahead(&frames->session->dsos, details);
}

void frames_defer_names(struct frames *frames)
{
	preloader_start(&frames->preloader, frames->details);
}

static u32 frame_id(struct frames *frames, struct dso *dso, u64 offset, u32 kind)
{
	struct frame *frame = table_get(&frames->table, {offset, dso->id, kind});

	frame->dso = dso;
	dso->hit = true;
	return table_id(&frames->table, frame);
}

static u32 unmapped_frame(struct frames *frames, u16 cpumode, u64 address)
{
	/* The letter that reports show for each cpumode. */
	struct dso_key key = {DSO_UNKNOWN, "Hk.HguHH"[cpumode], "[unknown]"};

	return frame_id(frames, dsos_get(&frames->session->dsos, &key), address, FRAME_EXACT);
}

static u32 mark_frame(struct frames *frames, u64 mark)
{
	static const char *const names[MARKS] = {"[truncated]", "[blocked]", "[preempted]"};
	struct dso_key key = {DSO_UNKNOWN, '.', mark == TRUNCATION_MARK ? "[unknown]" : "[off-cpu]"};
	u32 id = frame_id(frames, dsos_get(&frames->session->dsos, &key), mark, FRAME_EXACT);
	struct frame *frame = &frames->table.at[id];
	size_t index = mark - TRUNCATION_MARK;

	frames->marks[index] = (struct symbol){frame->dso, mark, 0, names[index], names[index]};
	*frame = (struct frame){frame->key, frame->dso, &frames->marks[index], mark, .named = true};
	return id;
}

static void name_frame(struct frame *frame)
{
	struct dso *dso = frame->dso;
	bool returns = frame_kind(frame) == FRAME_RETURN;

	frame->named = true;
	frame->address = frame->key.offset;
	if (frame_kind(frame) == FRAME_VARIABLE) {
		frame->symbol = dso_variable_at(dso, frame->address);
		return;
	}
	if (frame_placement(frame))
		frame->address = jit_code_address(dso, frame_placement(frame), frame_instruction(frame));
	if (frame_placement(frame) || dso_address(dso, frame_instruction(frame), &frame->address))
		frame->symbol = returns ? dso_caller_of(dso, frame->address + 1) : dso_function_at(dso, frame->address);
	frame->address += returns;
	dso->missed |= !frame->symbol;
}

static bool is_in_function(const struct frame *frame)
{
	return frame->symbol && frame_kind(frame) != FRAME_VARIABLE;
}

static void add_details(struct frame *frame, unsigned details)
{
	if (is_in_function(frame) && details & WITH_INLINED)
		frame->inlined = dso_inlined_at(frame->dso, frame_code_address(frame));
	if (is_in_function(frame) && details & WITH_LINES)
		frame->place = dso_line_at(frame->dso, frame_code_address(frame));
}

const struct frame *frames_named(struct frames *frames, u32 id)
{
	struct frame *frame = &frames->table.at[id];

	if (!frame->named) {
		name_frame(frame);
		add_details(frame, frames->details);
	}
	return frame;
}

/* What an address's meaning depends on. The kernel's part is the same for every process. */
static u32 context_of(const struct frames *frames, const struct thread *thread, u16 cpumode)
{
	if (cpumode == PERF_RECORD_MISC_USER)
		return thread->process->names_version << 4 | PERF_RECORD_MISC_USER << 1;
	return frames->session->kernel_version << 4 | (u32)(cpumode ? cpumode : PERF_RECORD_MISC_CPUMODE_MASK) << 1;
}

ALWAYS_INLINE struct cached_frame *cache_entry(const struct frames *frames, u32 context, u64 address)
{
	return &frames->cache[(address + ((u64)context << 20)) * 0x9e3779b97f4a7c15 >> (64 - frames->cache_bits)];
}

/* Misses are what a larger cache would save, so it grows when they have cost about as much as refilling it. */
static struct cached_frame *missed_entry(struct frames *frames, u32 context, u64 address)
{
	if (unlikely(++frames->misses >> frames->cache_bits >= 8) && frames->cache_bits < MOST_CACHE_BITS) {
		free(frames->cache);
		frames->cache_bits += 2;
		frames->cache = memory_zeroed(BIT(frames->cache_bits), sizeof(*frames->cache));
	}
	return cache_entry(frames, context, address);
}

static const struct map *hit_map(struct frames *frames, const struct thread *thread, u16 cpumode, u64 address)
{
	const struct map *map = session_map(frames->session, thread, cpumode, address);

	if (likely(!map || map->dso->hit))
		return map;
	map->dso->hit = true;
	preloader_add(&frames->preloader, map->dso);
	if (frames->on_first_hit)
		frames->on_first_hit(
			frames->on_first_hit_context,
			&(struct first_hit){map->dso, address, thread ? thread->process->pid : -1, cpumode});
	return map;
}

void frames_mark_hit(struct frames *frames, const struct thread *thread, u16 cpumode, u64 address)
{
	hit_map(frames, thread, cpumode, address);
}

static u32 look_up(struct frames *frames, const struct thread *thread, u16 cpumode, u64 address, enum frame_kind kind)
{
	if (unlikely(is_mark(address)))
		return mark_frame(frames, address);

	u64 instruction = address - (kind == FRAME_RETURN);
	const struct map *map = hit_map(frames, thread, cpumode, instruction);
	u32 placement = map && map->dso->jit ? jit_code_placement_at(map->dso, instruction, &(struct placement){0}) : 0;

	return map ? frame_id(frames, map->dso, map_offset_of(map, address), kind | placement << 2) :
		     unmapped_frame(frames, cpumode, address);
}

u32 frames_at(struct frames *frames, const struct thread *thread, u16 cpumode, u64 address)
{
	u32 context = context_of(frames, thread, cpumode);
	struct cached_frame *entry = cache_entry(frames, context, address);

	if (unlikely(entry->address != address || entry->context != context)) {
		entry = missed_entry(frames, context, address);
		*entry = (struct cached_frame){
			address, context, look_up(frames, thread, cpumode, address, FRAME_EXACT) & INT32_MAX, false};
	}
	return entry->frame;
}

u32 frames_at_data(struct frames *frames, const struct thread *thread, u64 address)
{
	preloader_stop(&frames->preloader);

	u16 cpumode = cpumode_of_address(address);
	const struct map *map = session_map(frames->session, thread, cpumode, address);
	u64 link_address;
	struct dso *image =
		map && map->executable ? NULL : map_groups_find_image(thread->process->maps, address, &link_address);

	if (image)
		return frame_id(frames, image, link_address, FRAME_VARIABLE);
	if (!map || map->executable || map->dso->kind != DSO_FILE)
		return frames_at(frames, thread, cpumode, address);

	/* A file that is mapped as data has no symbols to look for. */
	struct dso_key key = {DSO_UNKNOWN, '.', map->dso->path};

	return frame_id(frames, dsos_get(&frames->session->dsos, &key), address, FRAME_EXACT);
}

/* Only the name is looked up now: lines are slow, and can wait for other threads. */
static bool enters_interrupt(const struct frame *frame)
{
	const struct symbol *symbol =
		frame->dso->kind == DSO_KERNEL ? dso_function_at(frame->dso, frame_instruction(frame)) : NULL;

	return symbol && is_interrupt_entry(symbol->linkage_name);
}

static struct cached_frame look_up_caller(struct frames *frames, const struct thread *thread, u16 cpumode, u64 address,
					  u32 context)
{
	u32 id = look_up(frames, thread, cpumode, address, context & 1 ? FRAME_RETURN : FRAME_EXACT);

	return (struct cached_frame){address, context, id & INT32_MAX,
				     !frames->skips_names && enters_interrupt(&frames->table.at[id])};
}

void frames_of_plain_chain(struct frames *frames, const struct thread *thread, const struct sample *sample,
			   size_t limit, u32_vec *stack)
{
	u16 cpumode = sample->cpumode;
	u32 context = context_of(frames, thread, cpumode), returns = false;
	size_t depth = 0;

	vec_reserve(stack, sample->chain_length);
	for (u32 i = 0; i < sample->chain_length && depth < limit; i++) {
		u64 address = sample->chain[i];

		/* The first address of each context is where it was interrupted. */
		if (unlikely(is_context_marker(address))) {
			cpumode = cpumode_of_marker(address);
			context = context_of(frames, thread, cpumode);
			returns = false;
			continue;
		}

		struct cached_frame *entry = cache_entry(frames, context | returns, address);

		if (unlikely(entry->address != address || entry->context != (context | returns)))
			*entry = look_up_caller(frames, thread, cpumode, address, context | returns);
		stack->at[depth++] = entry->frame;
		returns = !entry->interrupted;
	}
	stack->count = depth;
}

void frames_of_chain(struct frames *frames, const struct thread *thread, const struct sample *recorded, size_t limit,
		     u32_vec *stack)
{
	struct sample sample = *recorded;

	/* The unwinder reads the files as it goes. */
	if (event_needs_unwinding(sample.event))
		preloader_stop(&frames->preloader);
	chains_complete(&frames->chains, thread, &sample);
	frames_of_plain_chain(frames, thread, &sample, limit, stack);
}

struct naming {
	struct frames *frames;
	VEC(u32_vec) by_dso;
	struct progress *progress;
	pthread_mutex_t lock;
	size_t done;
};

static void name_frames_of_dso(void *context, size_t index)
{
	struct naming *naming = context;
	u32_vec *ids = &naming->by_dso.at[index];
	struct frame *table = naming->frames->table.at;
	unsigned details = naming->frames->details;
	AUTO_VEC u64_vec addresses = {0};

	vec_each (id, ids) {
		name_frame(&table[*id]);
		if (details && is_in_function(&table[*id]))
			vec_push(&addresses, frame_code_address(&table[*id]));
	}
	if (addresses.count) {
		dso_read_lines_ahead(table[ids->at[0]].dso, &addresses, details);
		vec_each (id, ids)
			add_details(&table[*id], details);
	}
	vec_release(ids);

	HOLD(&naming->lock);
	progress_update(naming->progress, "Naming", ++naming->done, naming->by_dso.count);
}

static int more_frames_first(const void *a, const void *b)
{
	return COMPARE(((const u32_vec *)b)->count, ((const u32_vec *)a)->count);
}

void frames_name_all(struct frames *frames, struct progress *progress)
{
	struct naming naming = {.frames = frames, .progress = progress, .lock = PTHREAD_MUTEX_INITIALIZER};

	preloader_stop(&frames->preloader);
	/* Every module's thread may ask for it. */
	if (frames->session->dsos.kernel)
		dso_build_id(frames->session->dsos.kernel);
	vec_grow_zeroed(&naming.by_dso, frames->session->dsos.all.count);
	vec_each (frame, &frames->table)
		if (!frame->named)
			vec_push(&naming.by_dso.at[frame->key.dso_id], table_id(&frames->table, frame));
	vec_sort(&naming.by_dso, more_frames_first);
	while (naming.by_dso.count && !vec_last(&naming.by_dso)->count)
		naming.by_dso.count--;
	run_in_parallel(naming.by_dso.count, name_frames_of_dso, &naming);
	vec_release(&naming.by_dso);
}
