#include "daemon/system/recorded/images.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "daemon/system/live/mapped_file.h"
#include "daemon/system/live/vdso.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbinary/binary.h"
#include "libbinary/kallsyms.h"

#define VDSO "[vdso]"
#define CURE "; 'perf record --buildid-mmap' notes every build ID"

enum {
	IDLE_FILES = 256
};

/* One file under one path, and a mapping of it. */
struct entry {
	struct xp_image *image;
	struct xp_mapping_record mapping; /* its path is owned, and it has no build ID */
	uint64_t mapped_ns;
	uint64_t changed_unix_ns; /* mappings from then on may be of another file; 0 if none are */
	bool own_build_id;	  /* the kernel gave it, with the mapping */
};

struct xp_recorded_images {
	const struct xp_recorded_boot *boot;
	const struct xp_search_paths *search_paths;
	struct xp_path_history *path_history;
	GHashTable *entries;
	guint trim_at;
};

static void entry_free(void *data)
{
	struct entry *entry = data;

	xp_image_put(entry->image);
	g_free((char *)entry->mapping.path);
	g_free(entry);
}

struct xp_recorded_images *xp_recorded_images_new(const struct xp_recorded_boot *boot,
						  const struct xp_search_paths *search_paths,
						  struct xp_path_history *path_history)
{
	struct xp_recorded_images images = { boot, search_paths, path_history,
					     .trim_at = IDLE_FILES };

	images.entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
	return g_memdup2(&images, sizeof(images));
}

void xp_recorded_images_free(struct xp_recorded_images *images)
{
	g_hash_table_unref(images->entries);
	g_free(images);
}

char *xp_recorded_images_build_id(const struct xp_recorded_boot *boot,
				  const struct xp_mapping_record *mapping)
{
	GBytes *listed = xp_manifest_build_id(xp_data_reader_manifest(boot->recording->reader),
					      mapping->path);

	if (mapping->build_id_size || !listed)
		return xp_build_id_text(mapping->build_id, mapping->build_id_size);
	return xp_build_id_text(g_bytes_get_data(listed, NULL), g_bytes_get_size(listed));
}

bool xp_recorded_images_is_inode(const struct xp_recorded_boot *boot, int fd,
				 const struct stat *status, const struct xp_mapping_record *mapping)
{
	/* The kernel writes an int, whatever the request says. */
	union {
		uint32_t number;
		long room;
	} generation = { .room = 0 };

	if (status->st_ino != mapping->inode || !xp_mapped_file_has_device(fd, status, mapping))
		return false;
	/* It tells apart the files that have had an inode number, here and anywhere. */
	if (mapping->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation))
		return generation.number == (uint32_t)mapping->generation;
	return boot->named_here;
}

static bool came_before(const struct xp_recorded_images *images, uint64_t mapped_ns,
			uint64_t unix_ns)
{
	return xp_recorded_boot_latest_ns(images->boot, mapped_ns) < unix_ns;
}

/*
 * perf lists build IDs when it ends, from whatever is at each path then, which need not be what
 * was mapped. This tells whether the file that is there now proves that it was not.
 */
static bool path_held_another(const struct xp_recorded_images *images, struct entry *entry, int fd,
			      const struct stat *status)
{
	const struct xp_mapping_record *mapping = &entry->mapping;
	uint64_t changed_ns = xp_timespec_ns(status->st_ctim),
		 end_ns = xp_recorded_boot_end_unix_ns(images->boot);
	bool same = xp_recorded_images_is_inode(images->boot, fd, status, mapping);

	/* The link that perf's cache takes moves the ctime of nearly every file. */
	if (same && (status->st_nlink > 1 || changed_ns > end_ns))
		changed_ns = xp_timespec_ns(status->st_mtim);
	if (changed_ns > end_ns)
		return false;
	if (came_before(images, entry->mapped_ns, changed_ns)) {
		entry->changed_unix_ns = changed_ns;
		return true;
	}
	/* It is older than the mapping, so the path led elsewhere: a chroot, a renamed folder. */
	return !same && images->boot->this_boot &&
	       status->st_dev == makedev(mapping->major, mapping->minor) &&
	       xp_search_paths_is_build(fd, entry->image->build_id);
}

static bool may_have_anothers_id(const struct xp_recorded_images *images, struct entry *entry)
{
	const struct xp_mapping_record *mapping = &entry->mapping;
	XP_AUTO_FD fd = -1;
	struct stat status;

	if (entry->own_build_id || !mapping->inode)
		return false;
	if (images->boot->named_here)
		fd = xp_file_open_regular(AT_FDCWD, mapping->path);
	if (fd < 0 || fstat(fd, &status) || !xp_mapped_file_has_device(fd, &status, mapping))
		return xp_path_history_was_replaced(images->path_history, mapping);
	return path_held_another(images, entry, fd, &status) ||
	       (!xp_recorded_images_is_inode(images->boot, fd, &status, mapping) &&
		xp_path_history_was_replaced(images->path_history, mapping));
}

static void refuse(struct xp_image *image, const char *problem)
{
	image->problem = g_strdup(problem);
}

/* Takes over `fd`. */
static void set_file(struct xp_image *image, int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	xp_image_set_file(image, fd, &status);
	/* Whatever happens to the file from now on, it is not what ran. */
	image->intact_ns = UINT64_MAX;
}

static void find_by_build_id(const struct xp_recorded_images *images, struct entry *entry)
{
	struct xp_image *image = entry->image;
	XP_AUTO_FD own_vdso = -1;
	int fd;

	if (may_have_anothers_id(images, entry)) {
		*image->build_id = '\0';
		refuse(image,
		       "it was touched or replaced while perf recorded, or ran under another root, so the listed build ID may be another's" CURE);
		return;
	}
	if (!entry->own_build_id && entry->mapping.inode)
		xp_path_history_add(images->path_history, &entry->mapping);
	if (!strcmp(image->path, VDSO) && !xp_vdso_is_compat(&entry->mapping))
		own_vdso = xp_vdso_copy(0, &entry->mapping);
	fd = xp_search_paths_is_build(own_vdso, image->build_id) ?
		     fcntl(own_vdso, F_DUPFD_CLOEXEC, 0) :
		     xp_search_paths_open(images->search_paths, image->path, image->build_id);
	if (fd >= 0)
		set_file(image, fd);
	else if (fd == -ESTALE)
		refuse(image,
		       "the file here is another build; give the right one with --sysroot or --debug-dir");
	else if (fd == -ENOENT || fd == -ENOTDIR)
		refuse(image,
		       "no file with its build ID is here; give one with --sysroot or --debug-dir");
	else
		image->problem = g_strdup_printf("the import could not open it: %s",
						 g_strerror(-fd));
}

static void find_by_inode(const struct xp_recorded_images *images, struct entry *entry)
{
	XP_AUTO_FD fd = entry->mapping.inode ? xp_file_open_regular(AT_FDCWD, entry->image->path) :
					       -1;
	struct stat status;
	uint64_t changed_ns;

	if (fd < 0 || fstat(fd, &status) ||
	    !xp_recorded_images_is_inode(images->boot, fd, &status, &entry->mapping)) {
		refuse(entry->image,
		       "the recording has no build ID for it, and no file here is known to be the one that was mapped" CURE);
		return;
	}
	changed_ns = xp_timespec_ns(status.st_ctim);
	if (came_before(images, entry->mapped_ns, changed_ns)) {
		entry->changed_unix_ns = changed_ns;
		refuse(entry->image,
		       "the recording has no build ID for it, and it may have changed since it was mapped" CURE);
		return;
	}
	set_file(entry->image, fd);
	fd = -1;
}

/* A kernel's vDSO is part of it. */
static void find_vdso_by_kernel(const struct xp_recorded_images *images, struct entry *entry)
{
	g_autofree char *running = xp_kallsyms_build_id(NULL);
	g_autofree char *recorded = xp_recorded_images_build_id(
		images->boot, &(struct xp_mapping_record){ .path = XP_RECORDED_KERNEL });
	bool same = images->boot->this_boot || !g_strcmp0(running, recorded);
	int fd = same && !xp_vdso_is_compat(&entry->mapping) ? xp_vdso_copy(0, &entry->mapping) :
							       -1;

	if (fd >= 0)
		set_file(entry->image, fd);
	else
		refuse(entry->image, "the recording has no build ID for it");
}

/* perf lists the vDSO of 32-bit tasks apart, if its own is a 64-bit one. */
static const char *listed_path(const struct xp_recorded_images *images,
			       const struct xp_mapping_record *mapping)
{
	const struct xp_manifest *manifest =
		xp_data_reader_manifest(images->boot->recording->reader);

	if (!strcmp(mapping->path, VDSO) && mapping->start <= UINT32_MAX && manifest->machine &&
	    strstr(manifest->machine, "64"))
		return "[vdso32]";
	return mapping->path;
}

static void identify(const struct xp_recorded_images *images, struct entry *entry,
		     struct xp_mapping_record mapping)
{
	struct xp_image *image = entry->image;

	mapping.path = listed_path(images, &mapping);
	g_clear_pointer(&image->problem, g_free);
	g_free(image->build_id);
	image->build_id = xp_recorded_images_build_id(images->boot, &mapping);
	if (*image->build_id)
		find_by_build_id(images, entry);
	else if (!strcmp(image->path, VDSO))
		find_vdso_by_kernel(images, entry);
	else
		find_by_inode(images, entry);
}

static gboolean is_idle(void *key G_GNUC_UNUSED, void *entry, void *unused G_GNUC_UNUSED)
{
	return g_atomic_int_get(&((struct entry *)entry)->image->references) == 1;
}

struct xp_image *xp_recorded_images_find(struct xp_recorded_images *images,
					 const struct xp_file_query *query)
{
	const struct xp_mapping_record *mapping = query->mapping;
	g_autofree char *build_id = xp_build_id_text(mapping->build_id, mapping->build_id_size);
	g_autofree char *key = g_strdup_printf("%s %x %x %" PRIx64 " %" PRIx64 " %s", build_id,
					       mapping->major, mapping->minor, mapping->inode,
					       mapping->generation, listed_path(images, mapping));
	struct entry *entry = g_hash_table_lookup(images->entries, key);

	if (entry && (!entry->changed_unix_ns ||
		      came_before(images, query->mapped_ns, entry->changed_unix_ns)))
		return entry->image;
	/* Each holds a descriptor, and perhaps unwind tables. */
	if (g_hash_table_size(images->entries) > images->trim_at) {
		g_hash_table_foreach_remove(images->entries, is_idle, NULL);
		images->trim_at = 2 * g_hash_table_size(images->entries) + IDLE_FILES;
	}
	entry = g_new(struct entry, 1);
	*entry = (struct entry){ xp_image_new(XP_IMAGE_FILE, query->path), *mapping,
				 query->mapped_ns, 0, *build_id };
	entry->mapping.path = g_strdup(mapping->path);
	entry->mapping.build_id = NULL;
	entry->mapping.build_id_size = 0;
	identify(images, entry, *mapping);
	g_hash_table_replace(images->entries, g_steal_pointer(&key), entry);
	return entry->image;
}

void xp_recorded_images_learn(struct xp_recorded_images *images, const char *path)
{
	GHashTableIter all;
	void *value;

	for (g_hash_table_iter_init(&all, images->entries);
	     g_hash_table_iter_next(&all, NULL, &value);) {
		struct entry *entry = value;
		const struct xp_image *image = entry->image;

		/* One that has a number is the writing thread's too. */
		if (!image->segment && image->fd < 0 && !*image->build_id &&
		    !strcmp(listed_path(images, &entry->mapping), path))
			identify(images, entry, entry->mapping);
	}
}
