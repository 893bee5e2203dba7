#include "report/load/load.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "libbase/clock.h"
#include "libsession/reader.h"
#include "libsession/session.h"
#include "libsession/summary.h"
#include "report/load/clip.h"
#include "report/load/jit_frames.h"
#include "report/load/unseen.h"

#define DAMAGED "[damaged]"

/* A segment has its own numbers. These tables give each one's index in the profile, plus 1. */
struct segment {
	GArray *events, *images, *contexts, *places, *nodes;
	uint64_t read[XP_MAX_EVENTS];
	struct xp_unseen_rows inside[XP_MAX_EVENTS];
};

struct loader {
	struct xp_profile *profile;
	const struct xp_load_options *options;
	struct xp_interner events, contexts, names, stacks, symbols, moments;
	struct xp_profile_index index;
	struct xp_jit_history *jit_history;
	struct xp_jit_frames *jit_frames; /* NULL until there is generated code */
	const GPtrArray *paths;		  /* of the segments */
	guint at;
	struct segment segment;
	struct xp_clip clip;
	struct xp_unseen *unseen;
};

static uint32_t index_of(const GArray *table, uint64_t id)
{
	return id < table->len ? g_array_index(table, uint32_t, id) - 1 : XP_NONE;
}

static uint32_t *slots_for(GArray *table, uint64_t first, guint count)
{
	if (!count)
		return NULL;
	if (first + count > table->len)
		g_array_set_size(table, (guint)first + count);
	return &g_array_index(table, uint32_t, first);
}

static uint32_t assign(GArray *table, uint64_t id, uint32_t index)
{
	*slots_for(table, id, 1) = index + 1;
	return index;
}

/* Equal strings of one profile have one address, which can then serve as a key. */
static uint64_t key_of(struct loader *loader, const char *text)
{
	return (uintptr_t)g_string_chunk_insert_const(loader->profile->strings, text);
}

static uint32_t add_event(struct loader *loader, const struct xp_event_info *info)
{
	uint32_t index = xp_intern(&loader->events, key_of(loader, info->name),
				   loader->options->periods ? info->period : 0);

	xp_profile_event(loader->profile, index, info);
	return assign(loader->segment.events, info->id, index);
}

static void on_later_entry(void *user, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_JIT)
		xp_jit_history_add(user, &entry->jit);
}

/* A JIT compiler may announce code long after it has run, and so in a later segment. */
static void expect_generated_code(struct loader *loader)
{
	const struct xp_segment_visitor visitor = { .entry = on_later_entry,
						    .user = loader->jit_history,
						    .strings = loader->profile->strings };

	loader->jit_frames = xp_jit_frames_new(loader->profile, &loader->index,
					       loader->jit_history);
	for (guint i = loader->at + 1; i < loader->paths->len; i++)
		xp_segment_read(loader->paths->pdata[i], &visitor, NULL);
}

static uint32_t add_image(struct loader *loader, const struct xp_image_info *info)
{
	struct xp_key key = { xp_intern(&loader->names, key_of(loader, info->path),
					key_of(loader, info->problem)),
			      key_of(loader, *info->load     ? info->load :
					     *info->identity ? info->identity :
							       info->build_id) };

	if (xp_image_holds_for_one_segment(info))
		key.b = (uint64_t)loader->profile->images->len << 32 | 1;
	if (xp_is_jit_image(info) && !loader->jit_frames)
		expect_generated_code(loader);
	return assign(loader->segment.images, info->id,
		      xp_profile_image(loader->profile, &loader->index, key, info));
}

static const char *host_of(const struct loader *loader)
{
	return loader->options->hosts && loader->clip.run.host ? loader->clip.run.host : "";
}

static uint32_t add_context(struct loader *loader, struct xp_context_info info)
{
	GArray *contexts = loader->profile->contexts;
	uint64_t names, process;
	uint32_t index;

	if (!loader->options->tasks)
		info = xp_context_without_task(&info);
	if (!loader->options->programs)
		info.program = "";
	info.host = host_of(loader);
	info.flags &= ~(uint64_t)XP_CONTEXT_UNSEEN;
	names = xp_intern(&loader->names, key_of(loader, info.command),
			  key_of(loader, info.thread_name));
	names = xp_intern(&loader->names, key_of(loader, info.cgroup), names << 1 | 1);
	names = xp_intern(&loader->names, key_of(loader, info.program), names << 1 | 1);
	names = xp_intern(&loader->names, key_of(loader, info.host), names << 1 | 1);
	process = xp_intern(&loader->names, info.birth, info.pid << 1 | 1);
	index = xp_intern(&loader->contexts, names << 32 | process,
			  info.tid << 8 | (info.flags & 0xff));
	if (index == contexts->len)
		g_array_append_val(contexts, info);
	return assign(loader->segment.contexts, info.id, index);
}

/* After damage, a row may use an id that was never defined. Its samples still count. */
static uint32_t event_of(struct loader *loader, uint64_t id)
{
	uint32_t index = index_of(loader->segment.events, id);

	if (index != XP_NONE)
		return index;
	return add_event(loader, &(struct xp_event_info){ .id = id, .name = DAMAGED });
}

static uint32_t image_of(struct loader *loader, uint64_t id)
{
	uint32_t index = index_of(loader->segment.images, id);

	if (index != XP_NONE)
		return index;
	return add_image(loader,
			 &(struct xp_image_info){ id, XP_IMAGE_UNMAPPED, 0, DAMAGED, "", "",
						  "its entry in the session is damaged", "", 0 });
}

static uint32_t context_of(struct loader *loader, uint64_t id)
{
	uint32_t index = index_of(loader->segment.contexts, id);

	if (index != XP_NONE)
		return index;
	return add_context(loader, (struct xp_context_info){ .id = id,
							     .command = DAMAGED,
							     .thread_name = DAMAGED,
							     .cgroup = DAMAGED,
							     .program = "" });
}

static uint32_t place_of(struct loader *loader, struct xp_location location)
{
	return xp_profile_place(loader->profile, &loader->index, image_of(loader, location.image),
				location.offset);
}

static void add_symbol(struct loader *loader, const struct xp_symbol_info *symbol)
{
	uint32_t index = image_of(loader, symbol->image), known = loader->symbols.count;

	if (xp_intern(&loader->symbols, symbol->start, index) == known)
		xp_image_add_symbol(XP_IMAGE(loader->profile, index), symbol);
}

static void add_run(struct xp_profile *profile, const struct xp_run_info *run)
{
	if (!run->part || !profile->runs->len)
		g_array_append_val(profile->runs, *run);
	profile->coverage.per_task |= run->per_task;
	profile->coverage.left_out = MAX(profile->coverage.left_out, run->left_out);
	profile->coverage.stack_copy = MAX(profile->coverage.stack_copy, run->stack_copy);
}

static void on_entry(void *user, const struct xp_entry *entry)
{
	struct loader *loader = user;

	xp_clip_take(&loader->clip, entry);
	xp_unseen_take(loader->unseen, entry);
	switch (entry->tag) {
	case XP_ENTRY_RUN:
		add_run(loader->profile, &entry->run);
		break;
	case XP_ENTRY_EVENT:
		add_event(loader, &entry->event);
		break;
	case XP_ENTRY_IMAGE:
		add_image(loader, &entry->image);
		break;
	case XP_ENTRY_CONTEXT:
		add_context(loader, entry->context);
		break;
	case XP_ENTRY_SYMBOL:
		add_symbol(loader, &entry->symbol);
		break;
	case XP_ENTRY_JIT:
		xp_jit_history_add(loader->jit_history, &entry->jit);
		break;
	case XP_ENTRY_METRIC:
		xp_profile_metric(loader->profile, &entry->metric);
		break;
	case XP_ENTRY_NOTE:
		g_hash_table_insert(loader->profile->notes, (char *)entry->note.key,
				    (char *)entry->note.value);
		break;
	default:
		break;
	}
}

static void on_tree(void *user, const struct xp_tree_part *part)
{
	struct loader *loader = user;
	struct segment *segment = &loader->segment;

	uint32_t *slot = slots_for(segment->places, part->first_location, part->locations->len);

	for (guint i = 0; i < part->locations->len; i++)
		slot[i] = place_of(loader, g_array_index(part->locations, struct xp_location, i)) +
			  1;

	slot = slots_for(segment->nodes, part->first_node, part->nodes->len);
	for (guint i = 0; i < part->nodes->len; i++) {
		const struct xp_node *stored = XP_AT(part->nodes, xp_node, i);
		struct xp_node node = { index_of(segment->nodes, stored->parent),
					index_of(segment->places, stored->location) };

		if (node.parent != XP_NONE && node.location != XP_NONE)
			slot[i] = xp_profile_node(loader->profile, &loader->index, node) + 1;
	}
}

/* Two runs differ by chance even where every event was seen. */
static void widen(struct xp_sum *sum, const struct xp_event_info *event)
{
	sum->spread.variance += sum->gross * (double)xp_event_kind(event)->grain;
}

/* The tallies come before the rows. */
static struct xp_sum sum_of(const struct loader *loader, const struct xp_row *row,
			    const struct xp_profile_event *event)
{
	double scale = xp_tally_scale(&loader->clip.all.tallies[row->event]);
	double scaled = fmax(fmin(round((double)row->weight * scale), 0x1p62), -0x1p62);

	struct xp_sum sum = xp_sum_of(row->count, scale == 1 ? row->weight : (int64_t)scaled,
				      xp_event_kind(&event->info)->exact);

	if (loader->options->compared)
		widen(&sum, &event->info);
	return sum;
}

static void add_row(struct loader *loader, const struct xp_row *row)
{
	struct xp_profile *profile = loader->profile;
	struct xp_stack stack = { .cpu = loader->options->cpus ? row->cpu : 0, .end = row->end };
	struct xp_unseen_rows *inside = &loader->segment.inside[row->event];
	struct xp_profile_event *event;
	struct xp_sum sum;
	uint32_t index, moment;
	bool idle;

	stack.period = xp_clip_period(&loader->clip, row->slice);
	if (stack.period == XP_NONE)
		return;
	if (loader->options->compared)
		stack.period = MAX(profile->runs->len, 1) - 1;
	stack.event = event_of(loader, row->event);
	stack.context = context_of(loader, row->context);
	event = XP_EVENT(profile, stack.event);
	sum = sum_of(loader, row, event);
	idle = XP_CONTEXT(profile, stack.context)->flags & XP_CONTEXT_IDLE;
	*(idle ? &inside->idle : &inside->busy) += sum.gross;
	if (profile->period_ns && loader->clip.clocked && !row->event && !idle)
		XP_AT(profile->periods, xp_period, stack.period)->busy_ns += (uint64_t)sum.weight;
	if (idle && !loader->options->idle) {
		xp_sum_add(&event->idle, &sum);
		return;
	}
	stack.place = place_of(loader, row->leaf);
	stack.caller = loader->options->callers ? index_of(loader->segment.nodes, row->caller) : 0;
	if (stack.caller == XP_NONE) {
		stack.caller = 0;
		stack.end = XP_WALK_DAMAGED;
	}
	if (loader->jit_frames)
		xp_jit_frames_resolve(loader->jit_frames, &stack,
				      xp_clip_moment(&loader->clip, row), row->count);
	moment = profile->period_ns || loader->options->compared ?
			 xp_intern(&loader->moments, stack.context, stack.period) :
			 stack.context;
	index = xp_intern(&loader->stacks, (uint64_t)stack.caller << 32 | stack.place,
			  (uint64_t)moment << 32 | stack.event << 21 | stack.cpu << 8 | stack.end);
	if (index == profile->stacks->len)
		g_array_append_val(profile->stacks, stack);
	xp_sum_add(&XP_STACK(profile, index)->sum, &sum);
	xp_sum_add(&event->whole.all, &sum);
	profile->coverage.ends[stack.end] += row->count;
}

static void on_rows(void *user, const struct xp_row *rows, size_t count)
{
	struct loader *loader = user;

	for (size_t i = 0; i < count; i++) {
		loader->segment.read[rows[i].event] += rows[i].count;
		add_row(loader, &rows[i]);
	}
}

static void on_warning(void *user, const char *message)
{
	g_ptr_array_add(((struct loader *)user)->profile->warnings, g_strdup(message));
}

static void note_result(const struct loader *loader)
{
	const struct xp_clip *clip = &loader->clip;
	GArray *run_results = g_array_set_size(loader->profile->run_results,
					       MAX(loader->profile->runs->len, 1));
	struct xp_run_result *result = XP_AT(run_results, xp_run_result, run_results->len - 1);

	result->clipped |= clip->inside.progress.elapsed_ns < clip->all.progress.elapsed_ns ||
			   (clip->run.part && !result->elapsed_ns);
	result->elapsed_ns += clip->inside.progress.elapsed_ns;
	result->ending = clip->all.progress.ending;
}

static void place_unseen(struct loader *loader, uint32_t id, bool live)
{
	struct xp_unseen_rows *rows = &loader->segment.inside[id];
	uint64_t stored = live ? 0 : loader->clip.all.tallies[id].stored;

	rows->event = index_of(loader->segment.events, id);
	rows->missing = stored - MIN(stored, loader->segment.read[id]);
	rows->host = host_of(loader);
	rows->run_period = loader->options->compared ? MAX(loader->profile->runs->len, 1) - 1 : 0;
	xp_unseen_place(loader->unseen, id, rows);
}

static void close_segment(struct loader *loader, const char *path, bool live)
{
	struct xp_profile *profile = loader->profile;
	const struct segment *segment = &loader->segment;
	const struct xp_figures_so_far *inside = &loader->clip.inside;
	const struct xp_progress *progress = &inside->progress;
	uint64_t stored = 0, read = 0;

	for (uint32_t id = 0; id < XP_MAX_EVENTS; id++) {
		uint32_t index = index_of(segment->events, id);

		stored += loader->clip.all.tallies[id].stored;
		read += segment->read[id];
		xp_tally_add(&profile->coverage.sum, &inside->tallies[id], 1);
		if (index == XP_NONE)
			continue;
		xp_tally_add(&XP_EVENT(profile, index)->tally, &inside->tallies[id], 1);
		XP_EVENT(profile, index)->cpu_ns += progress->cpu_ns;
		XP_EVENT(profile, index)->elapsed_ns += progress->elapsed_ns;
		if (!loader->options->samples_only)
			place_unseen(loader, id, live);
	}
	profile->elapsed_ns += progress->elapsed_ns;
	note_result(loader);
	profile->cpu_ns += progress->cpu_ns;
	profile->idle_ns += progress->idle_ns;
	profile->coverage.escaped_ns += progress->escaped_ns;
	profile->coverage.stolen_ns += progress->stolen_ns;
	profile->coverage.lost_records += progress->lost_records;
	profile->coverage.cpus_added += progress->cpus_added;
	profile->unfinished |= !live && progress->state != XP_SEGMENT_CLOSED &&
			       loader->clip.last_end <= xp_window_end(&profile->asked);
	/* This also catches a file that was deleted, or cut between two chunks. */
	if (!live && stored > read) {
		profile->missing += stored - read;
		g_ptr_array_add(profile->warnings,
				g_strdup_printf("%s: %" G_GUINT64_FORMAT
						" of its %" G_GUINT64_FORMAT
						" samples are in damaged or missing files",
						path, stored - read, stored));
	}
}

static int load_segment(struct loader *loader, const char *path, bool live, struct xp_error *err)
{
	struct segment *segment = &loader->segment;
	GArray **tables[] = { &segment->events, &segment->images, &segment->contexts,
			      &segment->places, &segment->nodes };
	const struct xp_segment_visitor visitor = {
		.entry = on_entry,
		.tree = loader->options->callers ? on_tree : NULL,
		.rows = on_rows,
		.warn = on_warning,
		.user = loader,
		.strings = loader->profile->strings,
		.live = live,
	};
	GPtrArray *warnings = loader->profile->warnings;
	guint earlier = warnings->len;
	int result;

	*segment = (struct segment){ 0 };
	xp_clip_start_segment(&loader->clip);
	xp_unseen_start_segment(loader->unseen);
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		*tables[i] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	assign(segment->nodes, 0, 0);
	result = xp_segment_read(path, &visitor, err);
	if (!result)
		close_segment(loader, path, live);
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		g_array_unref(*tables[i]);
	/* A recorder has removed it meanwhile, for its age. That is no damage. */
	if ((result || warnings->len > earlier) && access(path, F_OK) && errno == ENOENT) {
		g_ptr_array_set_size(warnings, (int)earlier);
		return 0;
	}
	if (result && result != -EPROTONOSUPPORT) {
		on_warning(loader, err->message);
		return 0;
	}
	return result;
}

void xp_profile_add_stack(struct xp_profile *profile, const struct xp_load_options *options,
			  struct xp_stack stack)
{
	struct xp_profile_event *event = XP_EVENT(profile, stack.event);
	bool idle = XP_CONTEXT(profile, stack.context)->flags & XP_CONTEXT_IDLE;

	if (options->compared)
		widen(&stack.sum, &event->info);
	if (profile->period_ns && !stack.event && xp_event_is(&event->info, XP_KIND_CPU_TIME) &&
	    !idle)
		XP_AT(profile->periods, xp_period, stack.period)->busy_ns +=
			(uint64_t)stack.sum.weight;
	if (idle && !options->idle) {
		xp_sum_add(&event->idle, &stack.sum);
		return;
	}
	g_array_append_val(profile->stacks, stack);
	xp_sum_add(&event->whole.all, &stack.sum);
	event->unseen += xp_stack_is_unseen(&stack) ? stack.sum.gross : 0;
	profile->coverage.ends[stack.end] += stack.sum.count;
}

static bool follows_processes(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->runs->len; i++)
		if (XP_AT(profile->runs, xp_run_info, i)->target >= XP_TARGET_SYSTEM)
			return false;
	return true;
}

void xp_profile_sum_up(struct xp_profile *profile, const struct xp_load_options *options)
{
	struct xp_coverage *coverage = &profile->coverage;

	if (coverage->ends[XP_WALK_NONE] && xp_coverage_stacks(coverage)) {
		for (guint i = 0; i < profile->stacks->len; i++)
			if (XP_STACK(profile, i)->end == XP_WALK_NONE &&
			    !xp_stack_is_unseen(XP_STACK(profile, i)))
				XP_STACK(profile, i)->end = XP_WALK_UNRECORDED;
		coverage->ends[XP_WALK_UNRECORDED] += coverage->ends[XP_WALK_NONE];
		coverage->ends[XP_WALK_NONE] = 0;
	}
	profile->has_callers = options->callers && profile->stacks->len &&
			       !coverage->ends[XP_WALK_NONE];
	if (profile->events->len && follows_processes(profile) && !options->samples_only)
		coverage->followed_ns = XP_EVENT(profile, 0)->elapsed_ns;
	coverage->event_count = MIN(profile->events->len, XP_MAX_EVENTS);
	for (size_t i = 0; i < coverage->event_count; i++)
		coverage->events[i] = xp_event_coverage(XP_EVENT(profile, i));
	if (coverage->ends[XP_WALK_DAMAGED])
		g_ptr_array_add(profile->warnings,
				g_strdup_printf("%s: the callers of %" G_GUINT64_FORMAT
						" samples are in damaged or missing files",
						profile->path, coverage->ends[XP_WALK_DAMAGED]));
}

/* Leaves the segments that the window needs. */
static void plan_time(struct xp_profile *profile, const struct xp_load_options *options,
		      struct xp_session *session)
{
	struct xp_window span = { 0 };

	profile->asked = options->window;
	if (!options->segment)
		xp_session_narrow(session, &options->window);
	if (options->timeline && !options->period_ns)
		span = xp_session_span(session);
	span.since = MAX(span.since, options->window.since);
	span.until = MIN(span.until, xp_window_end(&options->window));
	if (options->timeline)
		profile->period_ns =
			options->period_ns ?
				options->period_ns :
				xp_clip_choose_period(span.until - MIN(span.until, span.since));
}

static void note_unsampled_in_window(struct xp_profile *profile)
{
	profile->coverage.windowed = true;
	for (guint i = 0; i < profile->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(profile, i);

		if (stack->event < XP_MAX_EVENTS &&
		    !g_strcmp0(xp_stack_unseen_name(profile, stack), XP_UNSAMPLED_NAME))
			profile->coverage.unsampled[stack->event] +=
				stack->sum.gross / XP_EVENT(profile, stack->event)->whole.all.gross;
	}
}

static void note_whole_span(struct xp_profile *profile)
{
	struct xp_session session;

	if (xp_session_find(profile->path, NULL, &session, NULL))
		return;
	profile->span = xp_session_span(&session);
	xp_session_clear(&session);
}

/* They come first, since only the last segment may be a live one. */
static int add_others(struct xp_session *session, char *const *names, struct xp_error *err)
{
	for (; names && *names; names++) {
		struct xp_session other;
		int result = xp_session_find(session->dir, *names, &other, err);

		if (result)
			return result;
		g_ptr_array_extend_and_steal(other.segments, session->segments);
		session->segments = g_steal_pointer(&other.segments);
		xp_session_clear(&other);
	}
	return 0;
}

int xp_profile_load(struct xp_profile *profile, const struct xp_load_options *options,
		    struct xp_error *err)
{
	struct loader loader = { .profile = profile, .options = options, .clip.profile = profile };
	struct xp_interner *interners[] = { &loader.events, &loader.contexts, &loader.names,

					    &loader.stacks, &loader.symbols,  &loader.moments };
	__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
	g_autoptr(GArray) unseen = NULL;
	int result = xp_session_find(options->dir, options->session, &session, err);

	if (!result)
		result = add_others(&session, options->others, err);
	if (result)
		return result;
	profile->path = g_strdup(session.path);
	profile->dir = g_strdup(session.dir);
	plan_time(profile, options, &session);
	profile->live = session.live;
	profile->has_idle = options->idle;
	if (!options->cpus && !options->tasks && !options->segment)
		xp_summaries_substitute(session.segments, xp_clip_leaves_whole, &loader.clip);
	loader.paths = session.segments;
	loader.jit_history = xp_jit_history_new();
	loader.unseen = xp_unseen_new(&loader.clip);
	for (; loader.at < session.segments->len && !result; loader.at++)
		if (!options->segment ||
		    g_str_equal(options->segment, session.segments->pdata[loader.at]))
			result = load_segment(
				&loader, session.segments->pdata[loader.at],
				session.live && loader.at + 1 == session.segments->len, err);
	unseen = xp_unseen_stacks(loader.unseen);
	xp_unseen_free(loader.unseen);
	xp_jit_frames_free(loader.jit_frames);
	xp_jit_history_free(loader.jit_history);
	for (size_t i = 0; i < G_N_ELEMENTS(interners); i++)
		xp_interner_clear(interners[i]);
	xp_profile_index_clear(&loader.index);
	xp_clip_clear(&loader.clip);
	if (result)
		return result;
	for (guint i = 0; i < unseen->len; i++)
		xp_profile_add_stack(profile, options, *XP_AT(unseen, xp_stack, i));
	if (xp_window_is_set(&options->window) && !options->samples_only)
		note_unsampled_in_window(profile);
	xp_profile_sum_up(profile, options);
	if (!profile->elapsed_ns && xp_window_is_set(&options->window))
		note_whole_span(profile);
	if (!xp_profile_recorded(profile) &&
	    (profile->warnings->len ||
	     (!profile->runs->len && !xp_window_is_set(&options->window))))
		return xp_refuse(err, -EBADMSG, "no samples can be read from %s", profile->path);
	return 0;
}
