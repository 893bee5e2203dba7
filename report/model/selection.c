#include "report/model/selection.h"

#include "libbase/command.h"
#include "report/model/branches.h"
#include "report/model/folding.h"
#include "report/model/heap.h"
#include "report/model/inlining.h"
#include "report/model/machinery.h"
#include "report/model/reshaping.h"
#include "report/model/trace.h"
#include "report/model/waits.h"
#include "report/model/wakers.h"
#include "report/model/weigh.h"

const char *const xp_frame_view_names[] = { "mixed", "runtime", "native", "all", NULL };

int xp_frame_view_parse(const char *text, enum xp_frame_view *view, struct xp_error *err)
{
	int choice = xp_option_choice("--frames", text, xp_frame_view_names, err);

	if (choice >= 0)
		*view = choice;
	return MIN(choice, 0);
}

static void title_hosts(struct xp_selection *selection)
{
	GArray *contexts = xp_selection_unshare(selection, &selection->contexts);

	for (guint i = 0; i < contexts->len; i++) {
		struct xp_context_info *context = XP_AT(contexts, xp_context_info, i);
		g_autofree char *title = g_strconcat(context->host, *context->host ? ": " : "",
						     context->command, NULL);

		context->command = g_string_chunk_insert_const(selection->strings, title);
	}
}

static void derive_stacks(struct xp_selection *selection,
			  const struct xp_selection_options *options)
{
	const struct xp_profile *profile = selection->profile;
	bool has_waits = selection->functions->len && profile->has_callers &&
			 xp_profile_event_of_kind(profile, XP_KIND_OFF_CPU) != XP_NONE;
	g_auto(xp_wait_classer_t) classer = { .selection = selection };

	if (xp_window_is_set(&options->window))
		xp_trace_narrow(selection);
	if (xp_profile_has_heap(profile))
		xp_heap_select(selection, options->trim_waits);
	if (has_waits &&
	    (options->hide_idle || options->only_locks || xp_profile_has_runtimes(profile)))
		xp_waits_class(selection, &classer);
	if (has_waits && options->hide_idle)
		xp_waits_hide_idle(selection);
	if (has_waits && options->only_locks)
		xp_waits_keep_locks(selection, &classer);
	if (options->metric)
		xp_weigh(selection, options->metric);
	if (options->trim_waits)
		xp_waits_trim(selection);
	if (has_waits && selection->wakers)
		xp_wakers_place(selection, selection->wakers);
	xp_fold(selection);
	if (has_waits && selection->wakers && selection->frames != XP_FRAMES_ALL)
		xp_wakers_trim(selection);
	if (options->inlines && !options->inlines_last)
		xp_inlining_expand(selection);
	if (selection->reshaped)
		xp_reshape(selection, &options->patterns);
	if (options->inlines && options->inlines_last)
		xp_inlining_expand(selection);
}

struct xp_selection *xp_select(const struct xp_profile *profile,
			       const struct xp_selection_options *options)
{
	struct xp_selection *selection = g_new(struct xp_selection, 1);

	*selection = (struct xp_selection){
		.profile = profile,
		.events = g_array_ref(profile->events),
		.images = g_array_ref(profile->images),
		.contexts = g_array_ref(profile->contexts),
		.places = g_array_ref(profile->places),
		.nodes = g_array_ref(profile->nodes),
		.stacks = g_array_ref(profile->stacks),
		.functions = g_array_ref(profile->functions),
		.strings = g_string_chunk_new(1 << 10),
		.caveats = g_ptr_array_new_with_free_func(g_free),
		.window = options->window,
		.frames = options->frames,
		.wakers = profile->needs.wakers_apart ? XP_WAKERS_BELOW : options->wakers,
		.has_callers = profile->has_callers && !options->flat,
		.reshaped = xp_patterns_reshape(&options->patterns),
		.lines = profile->needs.lines,
		.inlines = options->inlines,
	};
	if (options->branches)
		xp_branches_select(selection);
	else
		derive_stacks(selection, options);
	xp_filter_init(&selection->filter, profile, selection->contexts, selection->images,
		       selection->places, selection->functions, &options->patterns);
	if (options->host_titles)
		title_hosts(selection);
	return selection;
}

void xp_selection_free(struct xp_selection *selection)
{
	if (!selection)
		return;
	g_array_unref(selection->events);
	g_array_unref(selection->images);
	g_array_unref(selection->contexts);
	g_array_unref(selection->places);
	g_array_unref(selection->nodes);
	g_array_unref(selection->stacks);
	g_array_unref(selection->functions);
	g_string_chunk_free(selection->strings);
	g_clear_pointer(&selection->states, g_hash_table_unref);
	g_ptr_array_unref(selection->caveats);
	xp_filter_clear(&selection->filter);
	g_free(selection);
}

GArray *xp_selection_unshare(struct xp_selection *selection, GArray **table)
{
	const struct xp_profile *profile = selection->profile;
	GArray *shared = *table;

	if (shared == profile->functions) {
		*table = xp_functions_copy(shared);
	} else if (shared == profile->events || shared == profile->images ||
		   shared == profile->contexts || shared == profile->places ||
		   shared == profile->nodes || shared == profile->stacks) {
		*table = g_array_append_vals(
			g_array_new(FALSE, TRUE, g_array_get_element_size(shared)), shared->data,
			shared->len);
	}
	if (*table != shared)
		g_array_unref(shared);
	return *table;
}

uint32_t xp_selection_state(struct xp_selection *selection, const char *name)
{
	struct xp_place place = { .image = selection->images->len,
				  .function = selection->functions->len };
	uint32_t number;

	if (!selection->states)
		selection->states = g_hash_table_new(g_str_hash, g_str_equal);
	number = GPOINTER_TO_UINT(g_hash_table_lookup(selection->states, name));
	if (number)
		return number - 1;
	name = g_string_chunk_insert_const(selection->strings, name);
	g_array_append_vals(
		xp_selection_unshare(selection, &selection->images),
		&(struct xp_profile_image){ .info = xp_made_up_image(XP_IMAGE_UNMAPPED, name, "") },
		1);
	g_array_append_vals(xp_selection_unshare(selection, &selection->functions),
			    &(struct xp_function){ .symbol = name,
						   .image = place.image,
						   .style = XP_NAMES_MANGLED },
			    1);
	number =
		g_array_append_val(xp_selection_unshare(selection, &selection->places), place)->len;
	g_hash_table_insert(selection->states, (char *)name, GUINT_TO_POINTER(number));
	return number - 1;
}

uint64_t xp_selection_samples(const struct xp_selection *selection)
{
	uint64_t samples = 0;

	if (selection->metric)
		return selection->weighed.grand_total.all.count;
	for (guint i = 0; i < selection->events->len; i++)
		samples += XP_EVENT(selection, i)->grand_total.all.count;
	return samples;
}

bool xp_selection_keeps(const struct xp_selection *selection, const struct xp_stack *stack)
{
	const struct xp_filter *filter = &selection->filter;

	if (stack->left_out || !filter->event[stack->event] || !filter->context[stack->context])
		return false;
	if (xp_selection_keeps_frame(selection, stack->place))
		return true;
	for (uint32_t node = stack->caller; node; node = XP_NODE(selection, node)->parent)
		if (filter->place[XP_NODE(selection, node)->location])
			return true;
	return false;
}
