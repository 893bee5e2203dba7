#include "report/load/jit_frames.h"

#include "libbase/text.h"

static const char *const problems[] = {
	[XP_JIT_UNNAMED] =
		("no file holds this code, and no perf map or jitdump names it; its JIT compiler "
		 "may have a setting that writes one"),
	[XP_JIT_UNDATED] =
		"the parent's perf map or jitdump cannot tell what was there at the fork",
	[XP_JIT_REUSED] = "the JIT compiler put other code at the address at about that time",
	[XP_JIT_UNREAD] = "the process's perf map or jitdump is damaged, too large or overwritten",
};

/* What a place or a node stands for. A zeroed one holds at no time. */
struct memo {
	struct xp_window holds;
	uint32_t index;
	bool late;
};

struct xp_jit_frames {
	struct xp_profile *profile;
	struct xp_profile_index *index;
	struct xp_jit_history *history;
	uint32_t version; /* of the history, for the memos */
	GArray *of_place, *of_node;
	GArray *climbed;
	bool told_of_damage;
};

struct xp_jit_frames *xp_jit_frames_new(struct xp_profile *profile, struct xp_profile_index *index,
					struct xp_jit_history *history)
{
	struct xp_jit_frames *frames = g_new(struct xp_jit_frames, 1);

	*frames = (struct xp_jit_frames){ .profile = profile,
					  .index = index,
					  .history = history,
					  .of_place = g_array_new(FALSE, TRUE, sizeof(struct memo)),
					  .of_node = g_array_new(FALSE, TRUE, sizeof(struct memo)),
					  .climbed = g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
	return frames;
}

void xp_jit_frames_free(struct xp_jit_frames *frames)
{
	if (!frames)
		return;
	g_array_unref(frames->of_place);
	g_array_unref(frames->of_node);
	g_array_unref(frames->climbed);
	g_free(frames);
}

static struct memo *memo_at(GArray *memos, uint32_t index)
{
	if (index >= memos->len)
		g_array_set_size(memos, index + 1);
	return XP_AT(memos, memo, index);
}

static bool holds(const struct memo *memo, struct xp_window time)
{
	return memo->holds.since <= time.since && time.until <= memo->holds.until;
}

/* The keys begin with an address of a string, which no other image's does. */
static uint32_t image_for(struct xp_jit_frames *frames, const struct xp_jit_answer *answer)
{
	bool named = xp_jit_is_named(answer);
	const struct xp_jit_info *code = answer->code;
	const char *problem = named ? "" : problems[answer->verdict];
	const char *path = g_string_chunk_insert_const(frames->profile->strings,
						       named ? "[jit]" : "[anon]");
	const struct xp_image_info info = { 0, XP_IMAGE_ANONYMOUS, 0, path, "", "", problem, "", 0,
					    "" };
	struct xp_key key = { (uintptr_t)(named ? code->load : problem),
			      named ? xp_jit_number(code) : 0 };
	uint32_t index = xp_profile_image(frames->profile, frames->index, key, &info);
	struct xp_profile_image *image = XP_AT(frames->profile->images, xp_profile_image, index);

	if (named && !image->symbols)
		xp_image_add_symbol(image, &(struct xp_symbol_info){ index, code->start, code->size,
								     .name = code->name });
	return index;
}

static struct memo resolve_place(struct xp_jit_frames *frames, uint32_t index,
				 struct xp_window time)
{
	const struct xp_place *place = XP_PLACE(frames->profile, index);
	const struct xp_image_info *image = &XP_IMAGE(frames->profile, place->image)->info;
	struct xp_jit_answer answer;
	struct memo *memo;

	if (!xp_is_jit_image(image))
		return (struct memo){ { 0, UINT64_MAX }, index, false };
	memo = memo_at(frames->of_place, index);
	if (holds(memo, time))
		return *memo;
	answer = xp_jit_history_ask(frames->history, image->load, place->offset, time);
	if (answer.dump_failed && !frames->told_of_damage)
		xp_texts_add(frames->profile->remarks,
			     "A process's jitdump is damaged or cut short. Code that came "
			     "after that has a name only if its perf map gives one. For .NET 10, "
			     "DOTNET_PerfMapStubGranularity=2 prevents that.");
	frames->told_of_damage |= answer.dump_failed;
	*memo = (struct memo){ answer.holds,
			       xp_profile_place(frames->profile, frames->index,
						image_for(frames, &answer), place->offset),
			       answer.verdict == XP_JIT_NAMED_LATE };
	return *memo;
}

static uint32_t resolve_caller(struct xp_jit_frames *frames, uint32_t node, struct xp_window time)
{
	struct memo path = { { 0, UINT64_MAX }, 0, false };

	g_array_set_size(frames->climbed, 0);
	for (; node && !holds(memo_at(frames->of_node, node), time);
	     node = XP_NODE(frames->profile, node)->parent)
		g_array_append_val(frames->climbed, node);
	if (node)
		path = *memo_at(frames->of_node, node);
	for (guint i = frames->climbed->len; i-- > 0;) {
		uint32_t index = g_array_index(frames->climbed, uint32_t, i);
		struct xp_node stored = *XP_NODE(frames->profile, index);
		struct memo place = resolve_place(frames, stored.location, time);

		path.holds.since = MAX(path.holds.since, place.holds.since);
		path.holds.until = MIN(path.holds.until, place.holds.until);
		path.index = path.index == stored.parent && place.index == stored.location ?
				     index :
				     xp_profile_node(frames->profile, frames->index,
						     (struct xp_node){ path.index, place.index });
		*memo_at(frames->of_node, index) = path;
	}
	return path.index;
}

void xp_jit_frames_resolve(struct xp_jit_frames *frames, struct xp_stack *stack,
			   struct xp_window time, uint64_t samples)
{
	struct memo leaf;

	if (frames->version != xp_jit_history_version(frames->history)) {
		frames->version = xp_jit_history_version(frames->history);
		g_array_set_size(frames->of_place, 0);
		g_array_set_size(frames->of_node, 0);
	}
	leaf = resolve_place(frames, stack->place, time);
	stack->place = leaf.index;
	stack->caller = resolve_caller(frames, stack->caller, time);
	frames->profile->named_late += leaf.late ? samples : 0;
}
