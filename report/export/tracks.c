#include "report/export/tracks.h"

#include <math.h>

#include "libbase/clock.h"
#include "libbase/text.h"
#include "report/model/compare.h"
#include "report/model/trace.h"
#include "report/views/keys.h"

static GArray *occurrences_of(const struct xp_selection *selection)
{
	GArray *occurrences;

	if (selection->profile->needs.trace)
		return xp_trace_of(selection);
	occurrences = g_array_new(FALSE, FALSE, sizeof(struct xp_occurrence));
	for (guint i = 0; i < selection->stacks->len; i++) {
		struct xp_occurrence whole = {
			.stack = i, .weight = xp_sum_weight(&XP_STACK(selection, i)->sum)
		};

		g_array_append_val(occurrences, whole);
	}
	return occurrences;
}

static bool is_unseen(const struct xp_selection *selection, const struct xp_track *track)
{
	return XP_CONTEXT(selection, track->context)->flags & XP_CONTEXT_UNSEEN;
}

static int by_rank(const void *left, const void *right, void *selection)
{
	const struct xp_track *a = left, *b = right;
	const int orders[] = { XP_ORDER(a->quantity, b->quantity), XP_ORDER(a->losses, b->losses),
			       XP_ORDER(is_unseen(selection, a), is_unseen(selection, b)),
			       XP_ORDER(b->total, a->total) };

	return xp_first_order(orders, G_N_ELEMENTS(orders));
}

GArray *xp_tracks_new(struct xp_export_data *data, enum xp_track_split split)
{
	const struct xp_selection *selection = data->selection;
	const struct xp_profile *profile = selection->profile;
	g_autoptr(GArray) occurrences = occurrences_of(selection);
	g_autofree bool *exported = g_new0(bool, selection->stacks->len);
	GArray *tracks = g_array_new(FALSE, FALSE, sizeof(struct xp_track));
	XP_AUTO_INTERNER known = { 0 };
	struct xp_grouping threads;

	xp_grouping_init(&threads, selection,
			 split == XP_TRACKS_JOINED ?
				 0 :
				 XP_KEY(XP_BY_PID) |
					 (split == XP_TRACKS_BY_NAME ? XP_KEY(XP_BY_THREAD) : 0));
	for (guint i = 0; i < data->stacks->len; i++)
		exported[g_array_index(data->stacks, uint32_t, i)] = true;
	for (guint i = 0; i < occurrences->len; i++) {
		struct xp_occurrence part = *XP_AT(occurrences, xp_occurrence, i);
		const struct xp_stack *stack = XP_STACK(selection, part.stack);
		struct xp_track track = { data->quantity_of[stack->event], stack->context,
					  .losses = part.weight < 0 &&
						    data->options.part == XP_PART_ALL };
		uint64_t tid = split == XP_TRACKS_JOINED ?
				       0 :
				       XP_CONTEXT(selection, stack->context)->tid;
		uint32_t index;

		if (!exported[part.stack] || part.weight == 0)
			continue;
		index = xp_intern(&known, tid << 32 | threads.of_context[stack->context],
				  (uint64_t)track.quantity << 1 | track.losses);
		if (index == tracks->len) {
			track.occurrences = g_array_new(FALSE, FALSE, sizeof(part));
			g_array_append_val(tracks, track);
		}
		if (split != XP_TRACKS_JOINED)
			XP_TRACK(tracks, index)->context = stack->context;
		part.weight = fabs(part.weight);
		XP_TRACK(tracks, index)->total += part.weight;
		g_array_append_val(XP_TRACK(tracks, index)->occurrences, part);
	}
	xp_grouping_clear(&threads);
	g_array_sort_with_data(tracks, by_rank, (void *)selection);
	if (profile->needs.trace && profile->resolution_ns > XP_MS)
		xp_texts_add(
			data->notes,
			"the session keeps times in steps of %s, within which the order of the samples is not known",
			xp_text_duration(profile->resolution_ns).text);
	return tracks;
}

char *xp_track_caption(const struct xp_export_data *data, const struct xp_track *track)
{
	const struct xp_quantity *quantity = XP_QUANTITY(data, track->quantity);

	return g_strconcat(quantity->info.name,
			   quantity->losses <= 0 ? "" :
			   track->losses	 ? ": losses" :
						   ": gains",
			   NULL);
}
