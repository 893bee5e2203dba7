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

/* Not the shell or make that ran the user's program, nor the C library. */
static bool is_users(const struct xp_profile_image *image)
{
	return image->info.kind == XP_IMAGE_FILE &&
	       g_regex_match_simple("^/(?!(usr/)?(s?bin|lib(32|64|exec)?)/)", image->info.path,
				    G_REGEX_RAW, 0);
}

static bool is_file(const struct xp_profile_image *image)
{
	return image->info.kind == XP_IMAGE_FILE;
}

static bool is_kernel(const struct xp_profile_image *image)
{
	return image->info.kind == XP_IMAGE_KERNEL;
}

static bool is_users_library(const struct xp_profile_image *image)
{
	return is_users(image) && !xp_export_is_program(image);
}

/* For each image: whether it passes the filter and the test. */
static bool *find_eligible(const struct xp_export_data *data,
			   bool (*test)(const struct xp_profile_image *), bool needs_leaf)
{
	const struct xp_selection *selection = data->selection;
	g_autofree uint64_t *samples = count_samples(data);
	bool *eligible = g_new0(bool, selection->images->len);

	for (guint i = 0; i < selection->places->len; i++)
		eligible[XP_PLACE(selection, i)->image] |= xp_selection_keeps_frame(selection, i);
	for (guint i = 0; i < selection->images->len; i++)
		eligible[i] &= (samples[i] || !needs_leaf) && test(XP_IMAGE(selection, i));
	return eligible;
}

static uint32_t choose_among(const struct xp_export_data *data,
			     bool (*test)(const struct xp_profile_image *), bool needs_leaf)
{
	g_autofree bool *eligible = find_eligible(data, test, needs_leaf);

	return xp_export_program(data, eligible);
}

uint32_t xp_one_binary_choose(const struct xp_export_data *data, bool for_compiler)
{
	uint32_t image = for_compiler ? choose_among(data, is_users, true) : XP_NONE;

	if (image == XP_NONE)
		image = choose_among(data, is_file, for_compiler);
	return image != XP_NONE ? image : choose_among(data, is_kernel, for_compiler);
}

/* A copy of the one under another path, or another build of it. */
static bool are_related(const struct xp_image_info *a, const struct xp_image_info *b)
{
	return g_str_equal(a->path, b->path) ||
	       (*a->identity && g_str_equal(a->identity, b->identity));
}

GArray *xp_one_binary_with_libraries(const struct xp_export_data *data, uint32_t image)
{
	const struct xp_selection *selection = data->selection;
	g_autofree bool *eligible = find_eligible(data, is_users_library, true);
	GArray *images = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	g_array_append_val(images, image);
	while (image != XP_NONE) {
		for (guint i = 0; i < selection->images->len; i++)
			eligible[i] &= !are_related(&XP_IMAGE(selection, i)->info,
						    &XP_IMAGE(selection, image)->info);
		image = xp_export_program(data, eligible);
		if (image != XP_NONE)
			g_array_append_val(images, image);
	}
	return images;
}

struct xp_figure xp_one_binary_share(const struct xp_export_data *data, double samples)
{
	const struct xp_quantity *quantity = XP_QUANTITY(data, 0);

	return xp_text_percent(
		samples /
		fmax((double)quantity->samples + quantity->unseen / xp_quantity_mean(quantity), 1));
}

void xp_one_binary_name_another(struct xp_export_data *data, const uint32_t *exported, size_t count)
{
	const struct xp_selection *selection = data->selection;
	g_autofree uint64_t *samples = count_samples(data);
	const char *path = NULL;
	uint64_t most = 0;
	bool rebuilt = false;

	for (size_t k = 0; k < count; k++)
		samples[exported[k]] = 0;
	for (guint i = 0; i < selection->images->len; i++) {
		if (*XP_IMAGE(selection, i)->info.path != '[' && samples[i] > most) {
			path = XP_IMAGE(selection, i)->info.path;
			most = samples[i];
		}
	}
	for (size_t k = 0; k < count; k++)
		rebuilt |= path == XP_IMAGE(selection, exported[k])->info.path;
	if (path)
		xp_texts_add(data->notes,
			     rebuilt ? "another build of %s has %s; --since and --until choose it" :
				       "--image chooses another binary, such as %s with %s",
			     path, xp_one_binary_share(data, (double)most).text);
}
