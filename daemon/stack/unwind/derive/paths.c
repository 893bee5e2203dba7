#include "daemon/stack/unwind/derive/paths.h"

enum {
	SHORT_LOOP_BYTES = 64,
	FAR_JUMP_BYTES = 2048,
	STEPS_FOR_A_FORK = 8, /* which also bounds the memory that waiting paths take */
};

void xp_paths_init(struct xp_paths *paths, struct xp_listing *listing, uint64_t start)
{
	*paths = (struct xp_paths){ .listing = listing,
				    .path = { start, .call_sp = xp_term_of(XP_OPERAND_OTHER, 0) },
				    .runs_on = true,
				    .met = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	xp_symbolic_init(&paths->path.state);
}

void xp_paths_clear(struct xp_paths *paths)
{
	g_queue_clear_full(&paths->forks, g_free);
	g_queue_clear_full(&paths->calls, g_free);
	g_queue_clear_full(&paths->doubtful_calls, g_free);
	g_hash_table_unref(paths->met);
}

bool xp_path_is_aligned(const struct xp_path *path, struct xp_term sp)
{
	int64_t distance;

	return !xp_term_distance(sp, path->call_sp, &distance) || distance % XP_CALL_ALIGNMENT == 0;
}

static void go_to(struct xp_path *path, uint64_t at, bool jumps)
{
	path->strayed |= path->doubtful &&
			 at - path->at + FAR_JUMP_BYTES > 2 * (uint64_t)FAR_JUMP_BYTES;
	path->at = at;
	path->jumped = jumps;
}

static void put_off(struct xp_paths *paths, GQueue *queue, uint64_t at, bool jumps)
{
	struct xp_path *path = g_memdup2(&paths->path, sizeof(*path));

	go_to(path, at, jumps);
	g_queue_push_tail(queue, path);
	paths->listing->steps_left -= STEPS_FOR_A_FORK;
}

static void take_up(struct xp_paths *paths, struct xp_path *path)
{
	paths->path = *path;
	paths->runs_on = true;
	g_free(path);
}

static uint64_t helper_writes(struct xp_paths *paths)
{
	return paths->reads_helpers ? xp_listing_helper_writes(paths->listing, paths->path.at) :
				      UINT64_MAX;
}

static void step_over_call(struct xp_paths *paths, bool doubtful)
{
	const struct xp_arch *arch = paths->listing->text.arch;
	struct xp_path *path = &paths->path;
	struct xp_action call = xp_listing_at(paths->listing, path->at);
	uint64_t written = helper_writes(paths);

	path->at += call.length;
	path->has_called = true;
	path->doubtful |= doubtful;
	if (written == UINT64_MAX)
		path->call_sp = path->state.reg[arch->sp];
	xp_symbolic_clobber(&path->state, arch,
			    written & (XP_BIT(arch->reg_count) - 1) &
				    ~(arch->preserved | XP_BIT(arch->sp)));
}

/* Whether the padding here ends in a prologue. That before a loop does not. */
static bool pads_to_function(struct xp_paths *paths)
{
	const struct xp_arch *arch = paths->listing->text.arch;
	uint64_t at = paths->path.at;
	struct xp_action action;

	while ((action = xp_listing_at(paths->listing, at)).pads)
		at += action.length;
	for (unsigned i = 0; i < action.move_count; i++)
		if (action.moves[i].reg == arch->sp && action.moves[i].amount < 0)
			return true;
	return false;
}

bool xp_paths_next(struct xp_paths *paths, bool past_calls, struct xp_action *action)
{
	if (!paths->runs_on && paths->forks.length)
		take_up(paths, g_queue_pop_tail(&paths->forks));
	while (!paths->runs_on && past_calls && paths->calls.length) {
		struct xp_path *path = g_queue_pop_head(&paths->calls);
		enum xp_answer returns = xp_listing_returns(paths->listing, path->at);

		if (returns == XP_YES) {
			take_up(paths, path);
			step_over_call(paths, false);
		} else if (returns == XP_MAYBE) {
			g_queue_push_tail(&paths->doubtful_calls, path);
		} else {
			paths->has_ends = true;
			g_free(path);
		}
	}
	if (!paths->runs_on && past_calls && paths->doubtful_calls.length) {
		take_up(paths, g_queue_pop_head(&paths->doubtful_calls));
		step_over_call(paths, true);
	}
	if (!paths->runs_on || paths->listing->steps_left <= 0)
		return false;
	*action = xp_listing_at(paths->listing, paths->path.at);
	/* clang leads a case that cannot happen to the end of its function. */
	if (paths->path.jumped && action->pads && pads_to_function(paths))
		action->flow = XP_FLOW_STOP;
	paths->path.jumped = false;
	return true;
}

/* Whether no path has been at this change of flow before. */
static bool is_first(struct xp_paths *paths)
{
	struct xp_term sp = paths->path.state.reg[paths->listing->text.arch->sp];
	void *place = GSIZE_TO_POINTER(paths->path.at);
	const struct xp_term *earlier = g_hash_table_lookup(paths->met, place);

	if (earlier)
		paths->sp_varies |= !xp_term_equal(*earlier, sp);
	else
		g_hash_table_insert(paths->met, place, g_memdup2(&sp, sizeof(sp)));
	return !earlier;
}

void xp_paths_run(struct xp_paths *paths, const struct xp_action *action)
{
	const struct xp_arch *arch = paths->listing->text.arch;
	struct xp_path *path = &paths->path;
	uint64_t end = path->at + action->length, target = end + (uint64_t)action->distance;
	const struct xp_term *sp = &path->state.reg[arch->sp];

	xp_symbolic_run(&path->state, arch, action);
	paths->runs_on = action->flow == XP_FLOW_ON && !path->state.overflowed;
	if (paths->runs_on) {
		path->at = end;
	} else if (action->flow == XP_FLOW_CALL && !arch->callee_pops &&
		   (xp_path_is_aligned(path, *sp) || helper_writes(paths) != UINT64_MAX)) {
		if (is_first(paths))
			put_off(paths, &paths->calls, path->at, false);
	} else if (!xp_action_jumps(action) || action->destination != XP_TO_DIRECT) {
		paths->has_ends = true;
	} else if (is_first(paths)) {
		/* Forward is the quick way out. A short loop may be one that probes the stack. */
		bool takes = action->flow == XP_FLOW_JUMP || action->distance >= -SHORT_LOOP_BYTES;

		if (action->flow == XP_FLOW_BRANCH)
			put_off(paths, &paths->forks, takes ? end : target, !takes);
		go_to(path, takes ? target : end, takes);
		paths->runs_on = true;
	}
}
