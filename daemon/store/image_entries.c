#include "daemon/store/image_entries.h"

#include "daemon/store/function_names.h"
#include "daemon/store/kernel_names.h"
#include "libbase/clock.h"
#include "libbase/io_job.h"

/* An image of this segment whose file has not been read yet. */
struct pending {
	struct xp_image *image;
	uint32_t id;
};

struct xp_image_entries {
	struct xp_copier *copier;
	struct xp_kernel_names *kernel_names;
	GArray *pending;
	struct xp_function_names function_names;
};

static void pending_clear(void *pending)
{
	xp_image_put(((struct pending *)pending)->image);
}

struct xp_image_entries *xp_image_entries_new(struct xp_copier *copier, struct xp_cache *cache)
{
	struct xp_image_entries entries = { copier, xp_kernel_names_new(cache),
					    .pending = g_array_new(FALSE, FALSE,
								   sizeof(struct pending)) };

	g_array_set_clear_func(entries.pending, pending_clear);
	return g_memdup2(&entries, sizeof(entries));
}

void xp_image_entries_free(struct xp_image_entries *entries)
{
	if (!entries)
		return;
	xp_kernel_names_free(entries->kernel_names);
	xp_function_names_clear(&entries->function_names);
	g_array_unref(entries->pending);
	g_free(entries);
}

/* Returns false if its file has not been read yet. A later entry then replaces this one. */
static bool describe(struct xp_copier *copier, uint32_t id, struct xp_image *image,
		     struct xp_entry *entry)
{
	/* Pairs with the store in xp_image_settle(). */
	bool searching = atomic_load(&image->searching);
	struct xp_image_info *info = &entry->image;

	*entry = (struct xp_entry){ .tag = XP_ENTRY_IMAGE,
				    .image = {
					    .id = id, .kind = image->kind, .path = image->path } };
	/* In each segment: that renews a copy in use, and makes up for one that failed. */
	if (!searching && image->fd >= 0)
		info->identity = xp_copier_take(copier, image);
	if (searching || (image->fd >= 0 && !info->identity)) {
		info->problem = "its file system did not answer";
		return false;
	}
	info->size = (uint64_t)image->status.st_size;
	info->modified_unix_ns = xp_timespec_ns(image->status.st_mtim);
	info->build_id = image->build_id;
	info->runtime = image->runtime;
	info->problem = info->identity && !*info->identity ?
				"it was overwritten or touched before the collector could read it" :
				image->problem;
	return true;
}

void xp_image_entries_add(struct xp_image_entries *entries, uint32_t id, struct xp_image *image,
			  struct xp_writer *writer)
{
	bool in_kernel = image->kind == XP_IMAGE_KERNEL || image->kind == XP_IMAGE_MODULE;
	struct xp_entry entry, symbol = { .tag = XP_ENTRY_SYMBOL, .symbol = image->symbol };

	if (!describe(entries->copier, id, image, &entry))
		g_array_append_vals(entries->pending, &(struct pending){ xp_image_get(image), id },
				    1);
	if (in_kernel)
		entry.image.problem = xp_kernel_names_add_image(entries->kernel_names, id, image);
	xp_function_names_add_image(&entries->function_names, id, image);
	if (in_kernel || image->generated || image->kind == XP_IMAGE_RUNTIME)
		entry.image.load = xp_image_load_id(image);
	symbol.symbol.image = id;
	if (writer)
		xp_writer_add(writer, &entry);
	if (writer && image->symbol.name)
		xp_writer_add(writer, &symbol);
}

static void save_name(struct xp_image_entries *entries, struct xp_location location,
		      struct xp_writer *writer)
{
	xp_kernel_names_save(entries->kernel_names, location, writer);
	xp_function_names_save(&entries->function_names, location, writer);
}

void xp_image_entries_flush(struct xp_image_entries *entries, const struct xp_batch *batch,
			    struct xp_writer *writer)
{
	const GArray *callers = batch->tree.locations;
	bool closing = batch->progress.state == XP_SEGMENT_CLOSED;

	/* Before the segment closes, a slow file system gets its time. */
	if (closing && entries->pending->len)
		xp_io_settle(XP_SECOND);
	for (guint i = entries->pending->len; i-- > 0;) {
		const struct pending *pending = &g_array_index(entries->pending, struct pending, i);
		struct xp_entry entry;
		bool answered = describe(entries->copier, pending->id, pending->image, &entry);

		if (answered && writer)
			xp_writer_add(writer, &entry);
		if (answered || closing)
			g_array_remove_index_fast(entries->pending, i);
	}
	for (guint i = 0; writer && i < callers->len; i++)
		save_name(entries, g_array_index(callers, struct xp_location, i), writer);
	for (guint i = 0; writer && i < batch->rows->len; i++)
		save_name(entries, g_array_index(batch->rows, struct xp_row, i).leaf, writer);
	if (closing) {
		xp_kernel_names_start_segment(entries->kernel_names);
		xp_function_names_clear(&entries->function_names);
	}
}
