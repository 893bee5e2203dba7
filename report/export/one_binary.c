#include "report/export/one_binary.h"

#include <math.h>

/* By the image of the leaf. */
static uint64_t *count_samples(const struct xp_export_data *data)
{
	uint64_t *samples = g_new0(uint64_t, data->selection->images->len);

	for (guint i = 0; i < data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(data, i);

		samples[XP_PLACE(data->selection, stack->place)->image] += stack->sum.count;
	}
	return samples;
}

uint32_t xp_one_binary_choose(const struct xp_export_data *data, bool needs_leaf)
{
	static const enum xp_image_kind kinds[] = { XP_IMAGE_FILE, XP_IMAGE_KERNEL };
	const struct xp_selection *selection = data->selection;
	g_autofree bool *eligible = g_new0(bool, selection->images->len);
	g_autofree uint64_t *samples = count_samples(data);
	uint32_t chosen = XP_NONE;

	for (size_t k = 0; k < G_N_ELEMENTS(kinds) && chosen == XP_NONE; k++) {
		for (guint i = 0; i < selection->places->len; i++) {
			uint32_t image = XP_PLACE(selection, i)->image;

			eligible[image] |= xp_selection_keeps_frame(selection, i) &&
					   XP_IMAGE(selection, image)->info.kind == kinds[k] &&
					   (samples[image] || !needs_leaf);
		}
		chosen = xp_export_program(data, eligible);
	}
	return chosen;
}

struct xp_figure xp_one_binary_share(const struct xp_export_data *data, double samples)
{
	const struct xp_quantity *quantity = XP_QUANTITY(data, 0);

	return xp_text_percent(
		samples /
		fmax((double)quantity->samples + quantity->unseen / xp_quantity_mean(quantity), 1));
}

void xp_one_binary_name_another(struct xp_export_data *data, uint32_t image)
{
	const struct xp_selection *selection = data->selection;
	g_autofree uint64_t *samples = count_samples(data);
	const char *path = NULL;
	uint64_t most = 0;

	for (guint i = 0; i < selection->images->len; i++) {
		if (i != image && *XP_IMAGE(selection, i)->info.path != '[' && samples[i] > most) {
			path = XP_IMAGE(selection, i)->info.path;
			most = samples[i];
		}
	}
	if (path)
		xp_texts_add(data->notes,
			     path == XP_IMAGE(selection, image)->info.path ?
				     "another build of %s has %s; --since and --until choose it" :
				     "--image chooses another binary, such as %s with %s",
			     path, xp_one_binary_share(data, (double)most).text);
}
