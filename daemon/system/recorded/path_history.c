#include "daemon/system/recorded/path_history.h"

struct file {
	uint64_t inode, generation;
};

void xp_path_history_clear(struct xp_path_history *history)
{
	g_clear_pointer(&history->latest, g_hash_table_unref);
}

/* With the device, since containers have their own files under the same paths. */
static char *place_of(const struct xp_mapping_record *mapping)
{
	return g_strdup_printf("%x %x %s", mapping->major, mapping->minor, mapping->path);
}

static bool has_other(const struct xp_path_history *history,
		      const struct xp_mapping_record *mapping)
{
	g_autofree char *place = place_of(mapping);
	const struct file *latest = g_hash_table_lookup(history->latest, place);

	/* What perf reads from /proc about a running process has no generation. */
	return latest &&
	       (latest->inode != mapping->inode || (latest->generation && mapping->generation &&
						    latest->generation != mapping->generation));
}

void xp_path_history_add(struct xp_path_history *history, const struct xp_mapping_record *mapping)
{
	struct file file = { mapping->inode, mapping->generation };

	if (history->complete)
		return;
	if (!history->latest)
		history->latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	history->has_changes |= has_other(history, mapping);
	g_hash_table_replace(history->latest, place_of(mapping), g_memdup2(&file, sizeof(file)));
}

bool xp_path_history_was_replaced(const struct xp_path_history *history,
				  const struct xp_mapping_record *mapping)
{
	return history->complete && history->latest && has_other(history, mapping);
}
