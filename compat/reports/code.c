#include "compat/reports/code.h"

#include "report/model/compare.h"
#include "report/symbols/extents.h"

/* Each sampled address, as an extent of no length. */
static GArray *list_sampled(const struct xp_op_code *code, const struct xp_selection *selection,
			    uint32_t image, const bool *wanted)
{
	GArray *sampled = g_array_new(FALSE, FALSE, sizeof(struct xp_op_extent));

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_place *place = XP_PLACE(selection, XP_STACK(selection, i)->place);
		struct xp_op_extent point = { .function = place->function };

		if (place->image == image && wanted[place->function] &&
		    xp_object_vaddr(code->object, place->offset, &point.start))
			g_array_append_val(sampled, point);
	}
	g_array_sort(sampled, xp_by_value);
	return sampled;
}

void xp_op_code_open(struct xp_op_code *code, const struct xp_selection *selection, uint32_t image,
		     const bool *wanted)
{
	uint64_t kind = XP_IMAGE(selection, image)->info.kind, done = 0;
	g_autoptr(GArray) sampled = NULL;
	g_autofree uint64_t *addresses = NULL;
	g_autofree struct xp_range *ranges = NULL;

	*code = (struct xp_op_code){ .why = "no file holds its code",
				     .extents = g_array_new(FALSE, FALSE,
							    sizeof(struct xp_op_extent)) };
	if (kind == XP_IMAGE_FILE || kind == XP_IMAGE_KERNEL)
		code->object = xp_object_open(selection->profile, image, NULL, &code->why);
	if (!code->object)
		return;
	sampled = list_sampled(code, selection, image, wanted);
	addresses = g_new(uint64_t, sampled->len);
	for (guint i = 0; i < sampled->len; i++)
		addresses[i] = XP_AT(sampled, xp_op_extent, i)->start;
	ranges = xp_extents_find(code->object, addresses, sampled->len,
				 selection->profile->strings);
	for (guint i = 0; i < sampled->len; i++) {
		struct xp_op_extent extent = { MAX(ranges[i].start, done),
					       ranges[i].start + ranges[i].size,
					       XP_AT(sampled, xp_op_extent, i)->function };

		if (!ranges[i].found || addresses[i] < done ||
		    (i + 1 < sampled->len && ranges[i + 1].start == ranges[i].start))
			continue;
		g_array_append_val(code->extents, extent);
		done = extent.end;
	}
}

void xp_op_code_clear(struct xp_op_code *code)
{
	g_clear_pointer(&code->object, xp_object_close);
	g_clear_pointer(&code->extents, g_array_unref);
}
