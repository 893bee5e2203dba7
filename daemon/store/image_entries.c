#include "daemon/store/image_entries.h"

#include "daemon/store/kernel_names.h"
#include "libbase/clock.h"
#include "libbase/io_job.h"

struct xp_image_entries {
	struct xp_copier *copier;
	struct xp_kernel_names *kernel_names;
	GHashTable
		*pending; /* the ids of this segment's images whose files have not been read yet */
};

struct xp_image_entries *xp_image_entries_new(struct xp_copier *copier, struct xp_cache *cache)
{
	struct xp_image_entries entries = {
		copier, xp_kernel_names_new(cache),
		g_hash_table_new_full(NULL, NULL, (GDestroyNotify)xp_image_put, NULL)
	};

	return g_memdup2(&entries, sizeof(entries));
}

void xp_image_entries_free(struct xp_image_entries *entries)
{
	if (!entries)
		return;
	xp_kernel_names_free(entries->kernel_names);
	g_hash_table_unref(entries->pending);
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
		g_hash_table_insert(entries->pending, xp_image_get(image), GUINT_TO_POINTER(id));
	if (in_kernel)
		entry.image.problem = xp_kernel_names_add_image(entries->kernel_names, id, image);
	if (in_kernel || image->generated)
		entry.image.load = xp_image_load_id(image);
	symbol.symbol.image = id;
	if (writer)
		xp_writer_add(writer, &entry);
	if (writer && image->symbol.name)
		xp_writer_add(writer, &symbol);
}

void xp_image_entries_flush(struct xp_image_entries *entries, const struct xp_batch *batch,
			    struct xp_writer *writer)
{
	const GArray *callers = batch->tree.locations;
	bool closing = batch->progress.state == XP_SEGMENT_CLOSED;
	GHashTableIter pending;
	void *image, *id;

	/* Before the segment closes, a slow file system gets its time. */
	if (closing && g_hash_table_size(entries->pending))
		xp_io_settle(XP_SECOND);
	for (g_hash_table_iter_init(&pending, entries->pending);
	     g_hash_table_iter_next(&pending, &image, &id);) {
		struct xp_entry entry;
		bool answered = describe(entries->copier, GPOINTER_TO_UINT(id), image, &entry);

		if (answered && writer)
			xp_writer_add(writer, &entry);
		if (answered || closing)
			g_hash_table_iter_remove(&pending);
	}
	for (guint i = 0; writer && i < callers->len; i++)
		xp_kernel_names_save(entries->kernel_names,
				     g_array_index(callers, struct xp_location, i), writer);
	for (guint i = 0; writer && i < batch->rows->len; i++)
		xp_kernel_names_save(entries->kernel_names,
				     g_array_index(batch->rows, struct xp_row, i).leaf, writer);
	if (closing)
		xp_kernel_names_start_segment(entries->kernel_names);
}
