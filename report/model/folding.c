#include "report/model/folding.h"

#include <string.h>

#include "report/model/machinery.h"

enum stand_in {
	GARBAGE_COLLECTION,
	COMPILATION,
	GENERATED_CODE,
	NO_RUNTIME_FRAME,
	STAND_INS
};

/* A collector that knows the first two without symbols stores functions of the same names. */
static const char *const stand_in_names[STAND_INS] = { "[garbage collection]", "[compilation]",
						       "[generated code]", "[no runtime frame]" };

enum role {
	NATIVE,
	MACHINERY,
	ACTIVITY_BY_SYMBOL, /* machinery that has one of the first two stand-ins */
	STORED_ACTIVITY,    /* one of those two, as a runtime's frame */
	RUNTIME_FUNCTION,
	LISTED_CODE, /* a perf map or a jitdump names it */
	STATE,	     /* what a thread was waiting for, or why there is no sample */
	GAP,
};

/* What a function is to a view. */
struct part {
	uint8_t role, language;
	uint8_t activity; /* enum stand_in */
};

/* What has become of a node, in the stacks that have the frames of some languages. */
struct folded {
	bool is_known;
	uint8_t in_stack; /* those languages, a bit for each */
	uint8_t folding;  /* the same, and those whose machinery is folded only from here on */
	uint32_t node;
};

struct folder {
	struct xp_selection *selection;
	struct part *parts;    /* by function */
	struct folded *folded; /* by node */
	GArray *climbed;
	uint32_t stand_ins[XP_LANGUAGES][STAND_INS]; /* each a place, plus 1 */
};

bool xp_is_runtimes_work(const struct xp_function *function)
{
	return !function->scope &&
	       (g_str_equal(function->symbol, stand_in_names[GARBAGE_COLLECTION]) ||
		g_str_equal(function->symbol, stand_in_names[COMPILATION]));
}

static struct part part_of(const struct xp_selection *selection, const struct xp_function *function)
{
	const struct xp_profile_image *image = XP_IMAGE(selection, function->image);
	struct part part = { NATIVE, .language = xp_image_language(&image->info) };
	enum xp_machinery machinery;

	if (image->info.kind == XP_IMAGE_RUNTIME) {
		part.activity = g_str_equal(function->symbol, stand_in_names[COMPILATION]);
		part.role = xp_is_runtimes_work(function) ? STORED_ACTIVITY : RUNTIME_FUNCTION;
	} else if ((machinery = xp_machinery_of(part.language, function))) {
		part.activity = machinery == XP_COMPILES ? COMPILATION : GARBAGE_COLLECTION;
		part.role = machinery == XP_MACHINERY ? MACHINERY : ACTIVITY_BY_SYMBOL;
	} else if (xp_image_is_state(image)) {
		part.role = STATE;
	} else if (g_str_equal(image->info.path, "[skipped]")) {
		part.role = GAP;
	} else if (image->info.kind == XP_IMAGE_ANONYMOUS && !function->unresolved) {
		part.role = LISTED_CODE;
	}
	return part;
}

static struct part part_at(const struct folder *folder, uint32_t place)
{
	return folder->parts[XP_PLACE(folder->selection, place)->function];
}

/* The index of the runtime's image, which a process that could not be read does not have. */
static uint32_t image_for(struct xp_selection *selection, enum xp_language language)
{
	g_autofree char *path = g_strdup_printf("[%s]",
						language ? xp_language_name(language) : "native");
	struct xp_profile_image image = { .info = xp_made_up_image(XP_IMAGE_RUNTIME, "", "") };

	for (guint i = 0; i < selection->images->len; i++)
		if (g_str_equal(XP_IMAGE(selection, i)->info.path, path))
			return i;
	image.info.path = g_string_chunk_insert_const(selection->strings, path);
	return g_array_append_val(xp_selection_unshare(selection, &selection->images), image)->len -
	       1;
}

static uint32_t stand_in(struct folder *folder, enum xp_language language, enum stand_in kind)
{
	struct xp_selection *selection = folder->selection;
	uint32_t *known = &folder->stand_ins[language][kind];
	struct xp_place place = { .function = selection->functions->len };

	if (*known)
		return *known - 1;
	place.image = image_for(selection, language);
	g_array_append_vals(xp_selection_unshare(selection, &selection->functions),
			    &(struct xp_function){ .symbol = stand_in_names[kind],
						   .image = place.image,
						   .style = XP_NAMES_MANGLED,
						   .of_runtime = true },
			    1);
	folder->parts[place.function] = (struct part){ RUNTIME_FUNCTION, .language = language };
	*known =
		g_array_append_val(xp_selection_unshare(selection, &selection->places), place)->len;
	return *known - 1;
}

static uint32_t add_node(struct xp_selection *selection, uint32_t parent, uint32_t place)
{
	g_array_append_vals(selection->nodes, &(struct xp_node){ parent, place }, 1);
	return selection->nodes->len - 1;
}

/* The place that is shown for a frame, or XP_NONE. `above` is what became of its callers. */
static uint32_t shown_place(struct folder *folder, struct folded *above, uint32_t place)
{
	enum xp_frame_view view = folder->selection->frames;
	struct part part = part_at(folder, place);

	if (view == XP_FRAMES_NATIVE)
		return part.role == RUNTIME_FUNCTION || part.role == STORED_ACTIVITY ? XP_NONE :
										       place;
	/* The others collect and compile on threads of their own, which run no function. */
	if (part.role == ACTIVITY_BY_SYMBOL && part.language != XP_PYTHON)
		above->folding |= 1 << part.language;
	if (part.role == NATIVE ||
	    (part.role <= ACTIVITY_BY_SYMBOL && !(above->folding & 1 << part.language)))
		return view == XP_FRAMES_MIXED ? place : XP_NONE;
	if (part.role == MACHINERY ||
	    (part.role == GAP && view == XP_FRAMES_RUNTIME && !above->node))
		return XP_NONE;
	if (part.role > STORED_ACTIVITY)
		return place;
	place = stand_in(folder, part.language, part.activity);
	return above->node && XP_NODE(folder->selection, above->node)->location == place ? XP_NONE :
											   place;
}

/* Returns the new node of the innermost frame that is left of `node` and its callers. */
static struct folded fold_callers(struct folder *folder, const GArray *nodes, uint32_t node,
				  uint8_t in_stack)
{
	struct folded above = { true, in_stack, in_stack, 0 };

	g_array_set_size(folder->climbed, 0);
	for (;
	     node && !(folder->folded[node].is_known && folder->folded[node].in_stack == in_stack);
	     node = XP_READ(nodes, xp_node, node)->parent)
		g_array_append_val(folder->climbed, node);
	if (node)
		above = folder->folded[node];
	for (guint i = folder->climbed->len; i-- > 0;) {
		uint32_t index = g_array_index(folder->climbed, uint32_t, i);
		uint32_t place = shown_place(folder, &above,
					     XP_READ(nodes, xp_node, index)->location);

		if (place != XP_NONE)
			above.node = add_node(folder->selection, above.node, place);
		folder->folded[index] = above;
	}
	return above;
}

static void fold_stack(struct folder *folder, const GArray *nodes, struct xp_stack *stack,
		       uint8_t in_stack)
{
	struct xp_selection *selection = folder->selection;
	struct folded above = fold_callers(folder, nodes, stack->caller, in_stack);
	struct part leaf = part_at(folder, stack->place);
	struct xp_node last = { .location = shown_place(folder, &above, stack->place) };

	last.parent = above.node;
	if (selection->frames == XP_FRAMES_NATIVE && leaf.role == RUNTIME_FUNCTION)
		last.location = stand_in(folder, leaf.language, GENERATED_CODE);
	while (last.parent &&
	       (last.location == XP_NONE || part_at(folder, last.location).role == GAP))
		last = *XP_NODE(selection, last.parent);
	if (last.location == XP_NONE)
		last.location = selection->frames == XP_FRAMES_RUNTIME ?
					stand_in(folder, XP_NO_LANGUAGE, NO_RUNTIME_FRAME) :
					stack->place;
	stack->place = last.location;
	stack->caller = last.parent;
}

static uint8_t language_bit(const struct folder *folder, uint32_t place)
{
	struct part part = part_at(folder, place);

	return part.role == RUNTIME_FUNCTION || part.role == STORED_ACTIVITY ? 1 << part.language :
									       0;
}

static void fold_stacks(struct folder *folder)
{
	struct xp_selection *selection = folder->selection;
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	g_autoptr(GArray) nodes = g_steal_pointer(&selection->nodes);
	g_autofree uint8_t *on_path = g_new0(uint8_t, nodes->len); /* the languages up from each */

	selection->nodes = xp_nodes_new();
	for (guint i = 1; i < nodes->len; i++) {
		const struct xp_node *node = XP_READ(nodes, xp_node, i);

		on_path[i] = on_path[node->parent] | language_bit(folder, node->location);
	}
	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack *stack = XP_AT(stacks, xp_stack, i);

		fold_stack(folder, nodes, stack,
			   on_path[stack->caller] | language_bit(folder, stack->place));
	}
}

void xp_fold(struct xp_selection *selection)
{
	guint count = selection->functions->len;
	struct folder folder = { .selection = selection };

	if (!count || selection->frames == XP_FRAMES_ALL ||
	    (selection->frames != XP_FRAMES_RUNTIME &&
	     !xp_profile_has_runtimes(selection->profile)))
		return;
	folder.parts = g_new(struct part, count + XP_LANGUAGES * STAND_INS);
	folder.folded = g_new0(struct folded, selection->nodes->len);
	folder.climbed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (guint i = 0; i < count; i++)
		folder.parts[i] = part_of(selection, XP_FUNCTION(selection, i));
	fold_stacks(&folder);
	g_free(folder.parts);
	g_free(folder.folded);
	g_array_unref(folder.climbed);
}
