#include "daemon/system/system.h"

static struct xp_image *anonymous(struct xp_system *system, const char *name)
{
	struct xp_image *image;

	if (!system->anonymous)
		system->anonymous = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							  (GDestroyNotify)xp_image_put);
	image = g_hash_table_lookup(system->anonymous, name);
	if (!image) {
		image = xp_image_anonymous(name);
		g_hash_table_insert(system->anonymous, image->path, image);
	}
	return image;
}

/*
 * A JIT compiler may map one file twice, to write code here and run it there. Such a file is often
 * out of reach or changed by now, but no loader maps a binary shared.
 */
static bool holds_generated_code(const struct xp_image *image,
				 const struct xp_mapping_record *mapping, const char *path)
{
	bool is_data = image->status.st_ino || mapping->shared;
	bool deleted = strcmp(path, mapping->path) != 0;

	return image->fd < 0 && !*image->build_id &&
	       ((deleted && is_data) || g_str_has_prefix(path, "/memfd:") ||
		g_str_has_prefix(path, "/SYSV") ||
		(is_data && g_str_has_prefix(path, "/dev/shm/")));
}

struct xp_image *xp_system_find_image(struct xp_system *system, const struct xp_ancestry *ancestry,
				      const struct xp_mapping_record *mapping, uint64_t mapped_ns)
{
	const char *path = mapping->path;
	g_autofree char *undeleted = NULL;
	struct xp_image *image;

	/* The kernel's own names, such as "[heap]", "[anon:NAME]", "//anon" and "//toolong". */
	if (path[0] == '[' && strcmp(path, "[vdso]") != 0)
		return anonymous(system, g_str_has_prefix(path, "[anon") ? "[anon]" : path);
	if (xp_path_is_anonymous(path))
		return anonymous(system, "[anon]");
	if (g_str_has_suffix(path, XP_DELETED))
		path = undeleted = g_strndup(path, strlen(path) - strlen(XP_DELETED));
	image = system->find_file(system,
				  &(struct xp_file_query){ ancestry, mapping, path, mapped_ns });
	return holds_generated_code(image, mapping, path) ? anonymous(system, "[anon]") : image;
}

void xp_system_free(struct xp_system *system)
{
	if (!system)
		return;
	xp_cgroup_names_clear(&system->cgroups);
	g_clear_pointer(&system->anonymous, g_hash_table_unref);
	system->free(system);
}
