#include "daemon/system/recorded/path_history.h"

#include <glib.h>

struct file {
	uint64_t inode, generation;
};

struct xp_path_history {
	GHashTable *latest; /* a struct file for each place */
	bool has_changes;
};

struct xp_path_history *xp_path_history_new(void)
{
	struct xp_path_history *history = g_new0(struct xp_path_history, 1);

	history->latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return history;
}

void xp_path_history_free(struct xp_path_history *history)
{
	g_hash_table_unref(history->latest);
	g_free(history);
}

/* With the device, since containers have their own files under the same paths. */
static char *place_of(const struct xp_mapping_record *mapping)
{
	return g_strdup_printf("%x %x %s", mapping->major, mapping->minor, mapping->path);
}

bool xp_path_history_has_other(const struct xp_path_history *history,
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

	history->has_changes |= xp_path_history_has_other(history, mapping);
	g_hash_table_replace(history->latest, place_of(mapping), g_memdup2(&file, sizeof(file)));
}

bool xp_path_history_has_changes(const struct xp_path_history *history)
{
	return history->has_changes;
}
