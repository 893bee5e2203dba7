#include "report/load/segments.h"

#include <unistd.h>

#include "libbase/text.h"
#include "libsession/reader.h"
#include "libsession/rollup.h"
#include "report/load/blocks.h"
#include "report/load/details.h"
#include "report/load/jit_frames.h"
#include "report/load/numbering.h"
#include "report/load/stack_sums.h"
#include "report/load/totals.h"
#include "report/load/unseen.h"
#include "report/load/windowing.h"
#include "report/model/machinery.h"
#include "report/model/trace.h"

/* The id that the copy of a segment's waits gets, beside its own events. */
#define WAKERS_ID XP_MAX_EVENTS

struct segment {
	/* By its own numbers of events. */
	uint64_t read[XP_MAX_EVENTS];
	struct xp_unseen_rows inside[XP_MAX_EVENTS];
	uint64_t branches; /* that could be read */

	bool has_leaf; /* of the last row, and its place */
	struct xp_location leaf;
	uint32_t place;
};

struct loader {
	struct xp_profile *profile;
	struct xp_profile_index index;
	struct xp_numbering *numbering;
	struct xp_stack_sums sums;
	struct xp_detail_index details;
	struct xp_interner heap_changes;
	struct xp_jit_history *jit_history;
	struct xp_jit_frames *jit_frames; /* NULL until there is generated code */
	GPtrArray *paths;		  /* of the segments */
	guint at;
	struct segment segment;
	bool in_rollup;
	bool has_runtimes;
	struct xp_run_info first_run; /* of that; its rows' times count from there */
	struct xp_windowing windowing;
	struct xp_unseen *unseen;
};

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

static void add_run(struct xp_profile *profile, const struct xp_run_info *run)
{
	if (!run->part || !profile->runs->len)
		g_array_append_val(profile->runs, *run);
	profile->coverage.per_task |= run->per_task;
	profile->coverage.left_out = MAX(profile->coverage.left_out, run->left_out);
	profile->coverage.stack_copy = MAX(profile->coverage.stack_copy, run->stack_copy);
}

static void close_rolled_up_segment(struct loader *loader);

static void add_wakers_event(struct loader *loader, struct xp_entry copy)
{
	copy.event.id = WAKERS_ID;
	copy.event.name = "wakers";
	copy.event.flags |= XP_EVENT_OF_WAKERS;
	xp_numbering_take(loader->numbering, &copy);
}

static void add_note(struct xp_profile *profile, const struct xp_note *note)
{
	if (strcmp(note->key, XP_CAVEAT_KEY) != 0)
		g_hash_table_insert(profile->notes, (char *)note->key, (char *)note->value);
	else if (!g_ptr_array_find_with_equal_func(profile->remarks, note->value, g_str_equal,
						   NULL))
		g_ptr_array_add(profile->remarks, g_strdup(note->value));
}

static void on_entry(void *user, const struct xp_entry *entry)
{
	struct loader *loader = user;

	xp_windowing_take(&loader->windowing, entry);
	xp_unseen_take(loader->unseen, entry);
	xp_numbering_take(loader->numbering, entry);
	switch (entry->tag) {
	case XP_ENTRY_RUN:
		add_run(loader->profile, &entry->run);
		if (!loader->first_run.slice_ns)
			loader->first_run = entry->run;
		break;
	case XP_ENTRY_ROLLUP:
		loader->in_rollup = true;
		break;
	case XP_ENTRY_PROGRESS:
		if (loader->in_rollup)
			close_rolled_up_segment(loader);
		break;
	case XP_ENTRY_IMAGE:
		loader->has_runtimes |= xp_image_is_folded(&entry->image);
		if (xp_is_jit_image(&entry->image) && !loader->jit_frames)
			expect_generated_code(loader);
		break;
	case XP_ENTRY_JIT:
		xp_jit_history_add(loader->jit_history, &entry->jit);
		break;
	case XP_ENTRY_METRIC:
		xp_profile_metric(loader->profile, &entry->metric);
		break;
	case XP_ENTRY_NOTE:
		add_note(loader->profile, &entry->note);
		break;
	case XP_ENTRY_EVENT:
		if (loader->profile->needs.wakers_apart && (entry->event.flags & XP_EVENT_WAKERS))
			add_wakers_event(loader, *entry);
		break;
	default:
		break;
	}
}

static void on_tree(void *user, const struct xp_tree_part *part)
{
	xp_numbering_take_tree(((struct loader *)user)->numbering, part);
}

/* The period of a stack that no timeline places. */
static uint32_t run_period(const struct loader *loader)
{
	return loader->profile->needs.compared ? MAX(loader->profile->runs->len, 1) - 1 : 0;
}

/* Rows are sorted by their leaves. */
static uint32_t place_of(struct loader *loader, const struct xp_row *row)
{
	struct segment *segment = &loader->segment;

	if (!segment->has_leaf || segment->leaf.offset != row->leaf.offset ||
	    segment->leaf.image != row->leaf.image)
		segment->place = xp_numbering_place(loader->numbering, row->leaf);
	segment->has_leaf = true;
	segment->leaf = row->leaf;
	return segment->place;
}

/* Takes a row, or a part of one, as a stack that lacks its place. */
static void add_part(struct loader *loader, const struct xp_row *row, struct xp_stack stack,
		     struct xp_window time)
{
	struct xp_unseen_rows *inside = &loader->segment.inside[row->event];
	bool idle = XP_CONTEXT(loader->profile, stack.context)->flags & XP_CONTEXT_IDLE;

	if (loader->profile->needs.compared)
		stack.period = run_period(loader);
	if (!(XP_EVENT(loader->profile, stack.event)->info.flags & XP_EVENT_OF_WAKERS))
		*(idle ? &inside->idle : &inside->busy) += stack.sum.gross;
	if (!xp_profile_count_stack(loader->profile, &stack,
				    loader->windowing.has_clock && !row->event))
		return;
	stack.place = place_of(loader, row);
	if (loader->jit_frames)
		xp_jit_frames_resolve(loader->jit_frames, &stack,
				      xp_windowing_moment(&loader->windowing, row),
				      stack.sum.count);
	xp_stack_sums_add(&loader->sums, loader->profile, &stack, time);
}

/* Each period gets its share of the weight, and the last in the window the samples. */
static void spread_wait(struct loader *loader, const struct xp_row *row, struct xp_stack stack,
			struct xp_window time)
{
	struct xp_window left = xp_window_cut(&loader->profile->asked, time);
	double weight = (double)stack.sum.weight;

	while (left.since < left.until) {
		struct xp_window part = left;

		if (xp_windowing_step(&loader->windowing, &left, &stack.period))
			part.until = left.since;
		else
			left.since = left.until;
		stack.sum = xp_sum_of(left.since < left.until ? 0 : row->count,
				      (int64_t)xp_weight_within(weight, time, part), true);
		add_part(loader, row, stack, part);
	}
}

/* It may be outside the window, and still have the waker of its earlier parts. */
static uint32_t detail_of_wait(struct loader *loader, const struct xp_row *row)
{
	const struct xp_profile *profile = loader->profile;
	uint32_t node = profile->needs.wakers ?
				xp_numbering_node(loader->numbering, row->wait.waker) :
				0;
	struct xp_wait_detail found = { { 0, XP_NONE },
					XP_NONE,
					.context = xp_numbering_context(loader->numbering,
									row->context) };

	if (node && node != XP_NONE) {
		struct xp_stack waker = { .place = XP_NODE(profile, node)->location,
					  .caller = XP_NODE(profile, node)->parent };

		if (loader->jit_frames)
			xp_jit_frames_resolve(
				loader->jit_frames, &waker,
				xp_windowing_moment(&loader->windowing,
						    &(struct xp_row){ .slice = row->slice }),
				0);
		found.waker = (struct xp_node){ waker.caller, waker.place };
		found.waker_end = (uint8_t)row->wait.waker_end;
		if (row->wait.waker_context)
			found.waker_context = xp_numbering_context(loader->numbering,
								   row->wait.waker_context - 1);
	}
	return xp_detail_of_wait(&loader->details, loader->profile, loader->numbering, row, found);
}

static void add_wait(struct loader *loader, const struct xp_row *row, struct xp_stack stack,
		     struct xp_window time)
{
	uint32_t copy = xp_numbering_defined_event(loader->numbering, WAKERS_ID);
	uint32_t detail = stack.detail;

	if (loader->profile->needs.wakers_apart)
		stack.detail = 0;
	spread_wait(loader, row, stack, time);
	stack.event = copy;
	stack.detail = detail;
	if (copy != XP_NONE)
		spread_wait(loader, row, stack, time);
}

/* See blocks.h. The event of allocations comes just before that of frees. */
static void add_blocks(struct loader *loader, const struct xp_row *row, struct xp_stack stack,
		       struct xp_window time)
{
	struct xp_profile *profile = loader->profile;
	uint64_t age_ns = MIN(time.since, row->length * loader->windowing.run.slice_ns);
	const struct xp_window born = { time.since - age_ns, time.since - age_ns };
	struct xp_stack allocated;

	stack.sum = xp_sum_of_blocks(row->count, row->weight, row->size);
	stack.period = xp_windowing_period(&loader->windowing, time.since) + run_period(loader);
	stack.place = place_of(loader, row);
	if (loader->jit_frames) {
		struct xp_window moment = xp_windowing_moment(&loader->windowing, row);

		moment.until = moment.since + loader->windowing.run.slice_ns;
		xp_jit_frames_resolve(loader->jit_frames, &stack, moment, 0);
	}
	xp_profile_count_stack(profile, &stack, false);
	loader->segment.inside[row->event].busy += stack.sum.gross;
	allocated = stack;
	allocated.event = xp_numbering_defined_event(loader->numbering, row->event - 1);
	stack.cancels = xp_event_is(&XP_EVENT(profile, stack.event)->info, XP_KIND_FREED) &&
			allocated.event != XP_NONE && born.since >= profile->asked.since;
	if (stack.cancels && profile->period_ns) {
		allocated.period = xp_windowing_period(&loader->windowing, born.since);
		stack.cancels = !profile->needs.heap_curve || allocated.period == stack.period;
	}
	xp_stack_sums_add(&loader->sums, profile, &stack, time);
	if (!stack.cancels)
		return;
	allocated.cancels = true;
	xp_stack_sums_add(&loader->sums, profile, &allocated, born);
	allocated.cancels = false;
	allocated.sum = xp_sum_undoing(&stack.sum);
	xp_stack_sums_add(&loader->sums, profile, &allocated, born);
}

static void add_branch(struct loader *loader, const struct xp_row *row, struct xp_stack stack)
{
	if ((XP_CONTEXT(loader->profile, stack.context)->flags & XP_CONTEXT_IDLE) &&
	    !loader->profile->needs.idle)
		return;
	stack.place = place_of(loader, row);
	if (loader->jit_frames)
		xp_jit_frames_resolve(loader->jit_frames, &stack,
				      xp_windowing_moment(&loader->windowing, row), 0);
	xp_detail_add_branch(&loader->details, loader->profile, row, stack);
}

/* The tallies come before the rows. */
static void read_row(struct loader *loader, const struct xp_row *row, uint32_t caller)
{
	static const struct xp_row timeless;
	struct xp_windowing *windowing = &loader->windowing;
	const struct xp_profile *profile = loader->profile;
	struct xp_stack stack = { .event = xp_numbering_event(loader->numbering, row->event) };
	const struct xp_event_kind *kind = xp_event_kind(&XP_EVENT(profile, stack.event)->info);
	bool spreads = kind == &xp_event_kinds[XP_KIND_OFF_CPU] && !loader->in_rollup &&
		       !profile->needs.whole_rows;
	struct xp_window time = xp_windowing_time(windowing, loader->in_rollup ? &timeless : row,
						  spreads);

	if (profile->needs.heap_curve && kind->unit == &xp_unit_bytes)
		xp_blocks_note_change(
			&loader->heap_changes, loader->profile,
			(struct xp_heap_change){
				time.since,
				(int64_t)((kind->flags & XP_EVENT_FREES ? -1 : 1) *
					  (uint64_t)row->weight),
				xp_numbering_context(loader->numbering, row->context) });
	if (spreads && (profile->needs.wakers || profile->needs.locks))
		stack.detail = detail_of_wait(loader, row);
	if (time.since >= xp_window_end(&profile->asked) || time.until < profile->asked.since ||
	    (row->unfreed && !profile->needs.exits))
		return;
	stack.context = xp_numbering_context(loader->numbering, row->context);
	stack.cpu = profile->needs.cpus ? row->cpu : 0;
	stack.end = caller == XP_NONE ? XP_WALK_DAMAGED : row->end;
	stack.caller = caller == XP_NONE ? 0 : caller;
	if (row->branch) {
		add_branch(loader, row, stack);
		return;
	}
	if (kind->unit == &xp_unit_bytes) {
		add_blocks(loader, row, stack, time);
		return;
	}
	if (profile->needs.data && !row->wait.futex)
		stack.detail = xp_detail_of_data(&loader->details, loader->profile,
						 loader->numbering, &row->data);
	stack.sum = xp_sum_of(row->count,
			      xp_tally_scaled(&windowing->all.tallies[row->event], row->weight),
			      kind->exact);
	if (spreads) {
		add_wait(loader, row, stack, time);
		return;
	}
	stack.period = xp_windowing_period(windowing, time.since);
	add_part(loader, row, stack, time);
}

/* Several callers are looked up at once, so that their misses in the processor's cache overlap. */
static void on_rows(void *user, const struct xp_row *rows, size_t count)
{
	struct loader *loader = user;
	uint32_t callers[XP_STACKS_AT_ONCE] = { 0 };

	for (size_t some; count; rows += some, count -= some) {
		some = MIN(count, XP_STACKS_AT_ONCE);
		for (size_t i = 0; i < some && (loader->profile->needs.callers || rows->branch);
		     i++)
			callers[i] = xp_numbering_node(loader->numbering, rows[i].caller);
		for (size_t i = 0; i < some; i++) {
			/* A branch is nothing without its target. */
			if (rows[i].branch && (!callers[i] || callers[i] == XP_NONE))
				continue;
			*(rows[i].branch ? &loader->segment.branches :
					   &loader->segment.read[rows[i].event]) += rows[i].count;
			read_row(loader, &rows[i], callers[i]);
		}
	}
}

static void on_warning(void *user, const char *message)
{
	g_ptr_array_add(((struct loader *)user)->profile->warnings, g_strdup(message));
}

static void note_result(const struct loader *loader)
{
	const struct xp_windowing *windowing = &loader->windowing;
	GArray *run_results = g_array_set_size(loader->profile->run_results,
					       MAX(loader->profile->runs->len, 1));
	struct xp_run_result *result = XP_AT(run_results, xp_run_result, run_results->len - 1);

	result->partial |= windowing->inside.progress.elapsed_ns <
				   windowing->all.progress.elapsed_ns ||
			   (windowing->run.part && !result->elapsed_ns);
	result->elapsed_ns += windowing->inside.progress.elapsed_ns;
	result->ending = windowing->all.progress.ending;
}

static void place_unseen(struct loader *loader, uint32_t id, bool live)
{
	struct xp_unseen_rows *rows = &loader->segment.inside[id];
	uint64_t stored = live ? 0 : loader->windowing.all.tallies[id].stored;

	rows->event = xp_numbering_defined_event(loader->numbering, id);
	rows->missing = stored - MIN(stored, loader->segment.read[id]);
	rows->host = xp_numbering_host(loader->numbering);
	rows->run_period = run_period(loader);
	xp_unseen_place(loader->unseen, id, rows);
}

static void close_segment(struct loader *loader, const char *path, bool live)
{
	struct xp_profile *profile = loader->profile;
	const struct segment *segment = &loader->segment;
	const struct xp_flush_totals *inside = &loader->windowing.inside;
	const struct xp_progress *progress = &inside->progress;
	uint64_t stored = 0, read = 0, branches = 0;

	for (uint32_t id = 0; id < XP_MAX_EVENTS; id++) {
		uint32_t index = xp_numbering_defined_event(loader->numbering, id);
		struct xp_profile_event *event;

		stored += loader->windowing.all.tallies[id].stored;
		read += segment->read[id];
		branches += loader->windowing.all.tallies[id].branches;
		xp_tally_add(&profile->coverage.sum, &inside->tallies[id], 1);
		if (index == XP_NONE)
			continue;
		event = XP_AT(profile->events, xp_profile_event, index);
		xp_tally_add(&event->tally, &inside->tallies[id], 1);
		event->cpu_ns += progress->cpu_ns;
		event->elapsed_ns += progress->elapsed_ns;
		if (!loader->profile->needs.samples_only)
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
			       loader->windowing.last_end <= xp_window_end(&profile->asked);
	/* This also catches a file that was deleted, or cut between two chunks. */
	if (!live && stored > read) {
		profile->missing += stored - read;
		xp_texts_add(profile->warnings,
			     "%s: %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT
			     " samples are in damaged or missing files",
			     path, stored - read, stored);
	}
	if (!live && profile->needs.branches && branches > segment->branches)
		xp_texts_add(profile->warnings,
			     "%s: %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT
			     " branches are in damaged or missing files",
			     path, branches - segment->branches, branches);
}

static void start_segment(struct loader *loader)
{
	loader->segment = (struct segment){ 0 };
	xp_windowing_start_segment(&loader->windowing);
	xp_unseen_start_segment(loader->unseen);
}

/* A rollup has the figures of each of its segments, and after them all their rows. */
static void close_rolled_up_segment(struct loader *loader)
{
	for (size_t id = 0; id < XP_MAX_EVENTS; id++) {
		const struct xp_tally *tally = &loader->windowing.all.tallies[id];

		loader->segment.read[id] = tally->stored;
		loader->segment.inside[id].busy = (double)tally->busy_weight;
		loader->segment.inside[id].idle = (double)tally->idle_weight;
	}
	close_segment(loader, loader->paths->pdata[loader->at], false);
	start_segment(loader);
	loader->windowing.run = loader->first_run;
}

static int load_segment(struct loader *loader, const char *path, bool live, struct xp_error *err)
{
	const struct xp_segment_visitor visitor = {
		.entry = on_entry,
		.tree = loader->profile->needs.callers || loader->profile->needs.branches ?
				on_tree :
				NULL,
		.rows = on_rows,
		.warn = on_warning,
		.user = loader,
		.strings = loader->profile->strings,
		.branches = loader->profile->needs.branches,
		.live = live,
	};
	GPtrArray *warnings = loader->profile->warnings;
	guint earlier = warnings->len;
	int result;

	loader->in_rollup = false;
	loader->first_run = (struct xp_run_info){ 0 };
	start_segment(loader);
	xp_numbering_start_segment(loader->numbering);
	result = xp_segment_read(path, &visitor, err);
	if (loader->has_runtimes && loader->profile->needs.folding &&
	    !loader->profile->needs.callers)
		return -EAGAIN;
	if (!result && !loader->in_rollup)
		close_segment(loader, path, live);
	/* A recorder has removed it meanwhile, for its age. That is no damage. */
	if ((result || warnings->len > earlier) && access(path, F_OK) && errno == ENOENT) {
		g_ptr_array_set_size(warnings, (int)earlier);
		if (g_str_has_suffix(path, XP_ROLLUP_SUFFIX))
			xp_rollups_withdraw(loader->paths, loader->at--);
		return 0;
	}
	if (result && result != -EPROTONOSUPPORT) {
		on_warning(loader, err->message);
		return 0;
	}
	return result;
}

/* A rollup has no CPUs, threads, times, data, branches, locks or wakers. */
static bool takes_rollups(const struct xp_needs *needs, const GPtrArray *paths)
{
	for (guint i = 0; needs->branches && i < paths->len; i++) {
		g_autofree char *file = g_build_filename(paths->pdata[i], XP_BRANCHES_FILE, NULL);

		if (!access(file, F_OK))
			return false;
	}
	return !needs->cpus && !needs->tasks && !needs->trace && !needs->data && !needs->wakers &&
	       !needs->locks;
}

int xp_segments_load(struct xp_profile *profile, const struct xp_load_options *options,
		     struct xp_session *session, struct xp_error *err)
{
	struct loader loader = { profile, .paths = session->segments,
				 .windowing.profile = profile };
	const GPtrArray *paths = session->segments;
	int result = 0;

	if (takes_rollups(&profile->needs, paths) && !options->segment)
		xp_rollups_substitute(session->segments, profile->needs.callers,
				      xp_windowing_covers, &loader.windowing);
	loader.numbering = xp_numbering_new(profile, &loader.index);
	loader.jit_history = xp_jit_history_new();
	loader.unseen = xp_unseen_new(&loader.windowing);
	for (; loader.at < paths->len && !result; loader.at++)
		if (!options->segment || g_str_equal(options->segment, paths->pdata[loader.at]))
			result = load_segment(&loader, paths->pdata[loader.at],
					      session->live && loader.at + 1 == paths->len, err);
	xp_stack_sums_finish(&loader.sums, profile);
	xp_blocks_settle(profile);
	xp_interner_clear(&loader.heap_changes);
	xp_unseen_add_stacks(loader.unseen);
	xp_unseen_free(loader.unseen);
	xp_detail_index_clear(&loader.details);
	xp_jit_frames_free(loader.jit_frames);
	xp_jit_history_free(loader.jit_history);
	xp_numbering_free(loader.numbering);
	xp_profile_index_clear(&loader.index);
	xp_windowing_clear(&loader.windowing);
	return result;
}
