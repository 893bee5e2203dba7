#include "daemon/store/function_names.h"

void xp_function_names_add_image(struct xp_function_names *names, uint32_t id,
				 struct xp_image *image)
{
	if (!image->functions)
		return;
	if (!names->images)
		names->images = g_ptr_array_new_with_free_func((GDestroyNotify)xp_image_put);
	g_ptr_array_set_size(names->images, (int)MAX(id + 1, names->images->len));
	names->images->pdata[id] = xp_image_get(image);
}

void xp_function_names_save(struct xp_function_names *names, struct xp_location location,
			    struct xp_writer *writer)
{
	const GPtrArray *known = names->images;
	const struct xp_image *image = known && location.image < known->len ?
					       known->pdata[location.image] :
					       NULL;
	struct xp_entry entry = { .tag = XP_ENTRY_SYMBOL };
	uint32_t count = names->saved.count;

	if (!image ||
	    xp_intern(&names->saved, location.offset / XP_FUNCTION_LINES, location.image) != count)
		return;
	entry.symbol = xp_function_table_symbol(image->functions, location.offset);
	entry.symbol.image = location.image;
	xp_writer_add(writer, &entry);
}

void xp_function_names_clear(struct xp_function_names *names)
{
	g_clear_pointer(&names->images, g_ptr_array_unref);
	xp_interner_clear(&names->saved);
}
