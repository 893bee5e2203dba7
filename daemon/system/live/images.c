#include "daemon/system/live/images.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "daemon/system/live/file_search.h"
#include "daemon/system/live/vdso.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/interner.h"
#include "libbinary/binary.h"
#include "libprocess/procfs.h"

#define SETTLED_NS (60 * XP_SECOND)
#define CONFIRMED_NS (30 * XP_SECOND)

/* Binaries that nothing maps stay open for the next process, up to twice this many. */
enum {
	IDLE_IMAGES = 64,
	CONFIRMED = 1024,
	BUILD_ID_BYTES = 20 /* the most that a record holds */
};

/*
 * A build maps the same few system files thousands of times a second. One that is root's and has
 * long been as it is serves every mapping of that path, build ID and layout. Its inode is looked at
 * once a second, and its path less often.
 */
struct confirmed {
	struct xp_image *image;
	uint64_t until_ns, looked_ns, file_off, length;
	uint8_t build_id[BUILD_ID_BYTES];
};

/* The last path that was followed for a task, and the image that it led to. */
struct path_lookup {
	struct xp_image *image; /* borrowed from by_key; or NULL */
	uint32_t tid;
	uint64_t time_ns;
};

/* A file whose file system has not answered yet. Its samples go to the image meanwhile. */
struct awaited {
	struct xp_image *image;
	struct xp_file_search *search;
};

struct xp_live_images {
	GHashTable *by_key;
	GHashTable *awaited; /* struct awaited, by what its record says */
	struct confirmed confirmed[CONFIRMED];
	struct path_lookup latest;
	uint64_t misses;
	uint64_t clock_at_closing;
	struct xp_image *vdso[2];
	uint64_t clock; /* counts mappings */
	guint trim_at;
};

static void awaited_free(void *data)
{
	struct awaited *awaited = data;

	xp_io_job_free(&awaited->search->job);
	xp_image_put(awaited->image);
	g_free(awaited);
}

struct xp_live_images *xp_live_images_new(void)
{
	struct xp_live_images *images = g_new0(struct xp_live_images, 1);

	images->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)xp_image_put);
	images->awaited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, awaited_free);
	return images;
}

/* A slot that is no longer asked for must not keep its file open. */
static void expire(struct xp_live_images *images, uint64_t now_ns)
{
	for (size_t i = 0; i < CONFIRMED; i++) {
		if (images->confirmed[i].until_ns > now_ns)
			continue;
		xp_image_put(images->confirmed[i].image);
		images->confirmed[i] = (struct confirmed){ 0 };
	}
}

void xp_live_images_free(struct xp_live_images *images)
{
	expire(images, UINT64_MAX);
	g_hash_table_unref(images->awaited);
	g_hash_table_unref(images->by_key);
	xp_image_put(images->vdso[0]);
	xp_image_put(images->vdso[1]);
	g_free(images);
}

static gboolean is_idle(void *key G_GNUC_UNUSED, void *value, void *not_since)
{
	struct xp_image *image = value;

	return g_atomic_int_get(&image->references) == 1 &&
	       image->last_mapped <= *(const uint64_t *)not_since;
}

static void trim(struct xp_live_images *images, uint64_t keep)
{
	uint64_t not_since = images->clock - MIN(images->clock, keep);

	expire(images, keep ? xp_now_ns() : UINT64_MAX);
	images->latest.image = NULL;
	g_hash_table_foreach_remove(images->by_key, is_idle, &not_since);
	images->trim_at = g_hash_table_size(images->by_key) + IDLE_IMAGES;
}

/* The image for a file that cannot be had. */
static struct xp_image *stand_in(struct xp_live_images *images, const char *path,
				 const char *build_id, const char *problem)
{
	g_autofree char *key = g_strjoin("\n", "", path, build_id, problem, NULL);
	struct xp_image *image = g_hash_table_lookup(images->by_key, key);

	if (!image) {
		image = xp_image_new(XP_IMAGE_FILE, path);
		g_free(image->build_id);
		image->build_id = g_strdup(build_id);
		image->problem = g_strdup(problem);
		g_hash_table_insert(images->by_key, g_steal_pointer(&key), image);
	}
	return image;
}

static char *key_of(const struct xp_wanted_file *wanted, const struct stat *status)
{
	return g_strdup_printf("%jx %jx %jx %" PRIx64 " %" PRIx64 " %s", (uintmax_t)status->st_dev,
			       (uintmax_t)status->st_ino, (uintmax_t)status->st_size,
			       xp_timespec_ns(status->st_mtim), xp_timespec_ns(status->st_ctim),
			       wanted->path);
}

static uint64_t device_of(const struct xp_mapping_record *mapping)
{
	return makedev(mapping->major, mapping->minor);
}

/* Whether an image, to which the mapping's path has led, is what was mapped. */
static bool fits(const struct xp_image *image, const struct xp_wanted_file *wanted)
{
	if (!image || xp_is_since_mapping(wanted, image->status.st_ctim))
		return false;
	if (*wanted->build_id)
		return !strcmp(image->build_id, wanted->build_id);
	return image->status.st_ino == wanted->mapping.inode &&
	       image->mapped_device == device_of(&wanted->mapping);
}

/* Most files were opened before, and the kernel's caches lead to them without another thread. */
static struct xp_image *find_known(const struct xp_live_images *images,
				   const struct xp_wanted_file *wanted, uint32_t tid)
{
	XP_AUTO_FD handle = xp_mapped_file_open_known(tid, wanted->path);
	g_autofree char *key = NULL;
	struct xp_image *image;
	struct stat status;

	if (handle < 0 || xp_io_known_status(handle, &status))
		return NULL;
	key = key_of(wanted, &status);
	image = g_hash_table_lookup(images->by_key, key);
	return fits(image, wanted) ? image : NULL;
}

static gboolean has_build_id(void *key G_GNUC_UNUSED, void *value, void *user)
{
	const struct xp_image *image = value;
	const struct xp_wanted_file *wanted = user;

	return image->fd >= 0 && !strcmp(image->build_id, wanted->build_id) &&
	       !strcmp(image->path, wanted->path);
}

/* The image for a search that is done. */
static struct xp_image *conclude(struct xp_live_images *images, struct xp_file_search *search)
{
	const struct xp_wanted_file *wanted = &search->wanted;
	g_autofree char *key = NULL, *problem = NULL;
	struct xp_image *image;

	if (search->found) {
		key = key_of(wanted, &search->found->status);
		image = g_hash_table_lookup(images->by_key, key);
		if (!image || strcmp(image->build_id, search->found->build_id) != 0)
			g_hash_table_replace(images->by_key, g_steal_pointer(&key),
					     image = xp_image_get(search->found));
		images->latest = (struct path_lookup){ search->in_place ? image : NULL,
						       wanted->ancestry.tid, wanted->now_ns };
		if (!*wanted->build_id)
			image->mapped_device = device_of(&wanted->mapping);
		return image;
	}
	if (*wanted->build_id &&
	    (image = g_hash_table_find(images->by_key, has_build_id, (void *)wanted))) {
		/* The file may hold another build by now, but the kernel saw this one. */
		image->intact_ns = UINT64_MAX;
		return image;
	}
	images->misses++;
	problem = xp_file_search_problem(search);
	return stand_in(images, wanted->path, wanted->build_id, problem);
}

static struct xp_image *search_for(struct xp_live_images *images,
				   const struct xp_wanted_file *wanted, bool gone)
{
	g_autofree char *key = g_strdup_printf("%" PRIx64 " %" PRIx64 " %s %s",
					       device_of(&wanted->mapping), wanted->mapping.inode,
					       wanted->build_id, wanted->path);
	const struct awaited *earlier = g_hash_table_lookup(images->awaited, key);
	struct xp_file_search *search;
	struct xp_image *image;
	bool done;

	if (earlier)
		return earlier->image;
	search = xp_file_search_new(wanted, gone);
	done = xp_io_job_run(&search->job);
	if (done && !search->found && search->cause == -EMFILE) {
		trim(images, 0);
		xp_io_job_free(&search->job);
		search = xp_file_search_new(wanted, gone);
		done = xp_io_job_run(&search->job);
	}
	if (done) {
		image = conclude(images, search);
		xp_io_job_free(&search->job);
		return image;
	}
	image = xp_image_new(XP_IMAGE_FILE, wanted->path);
	image->searching = true;
	g_hash_table_insert(images->awaited, g_steal_pointer(&key),
			    g_memdup2(&(struct awaited){ image, search }, sizeof(struct awaited)));
	return image;
}

/*
 * A task can map one file faster than its path can be followed, so one look serves all the mappings
 * that came before it. Not those after: another file may have the path and the build ID by then.
 */
static struct xp_image *find_file(struct xp_live_images *images,
				  const struct xp_wanted_file *wanted)
{
	const struct path_lookup *latest = &images->latest;
	uint32_t tid = wanted->ancestry.tid;
	struct xp_image *image = latest->image;
	bool gone;

	if (image && latest->tid == tid && wanted->mapped_ns < latest->time_ns &&
	    !strcmp(image->path, wanted->mapping.path) && fits(image, wanted))
		return image;
	/* Most brief tasks are gone by now, and each failed look in /proc is dear. */
	gone = kill((pid_t)tid, 0) && errno == ESRCH;
	image = find_known(images, wanted, gone ? 0 : tid);
	if (!image)
		return search_for(images, wanted, gone);
	if (!gone)
		images->latest = (struct path_lookup){ image, tid, wanted->now_ns };
	return image;
}

static struct xp_image *find_vdso(struct xp_live_images *images, uint32_t tid,
				  const struct xp_mapping_record *mapping)
{
	struct xp_image **known = &images->vdso[xp_vdso_is_compat(mapping)];

	if (!*known)
		*known = xp_vdso_read(tid, mapping);
	return *known ? *known :
			stand_in(images, mapping->path, "",
				 "the collector could not read it from the process");
}

static struct xp_image *find_by_path(struct xp_live_images *images,
				     const struct xp_file_query *query)
{
	const struct xp_mapping_record *mapping = query->mapping;
	g_autofree char *build_id = xp_build_id_text(mapping->build_id, mapping->build_id_size);
	/* The age first: a delay between the two readings must not move the mapping earlier. */
	uint64_t now_ns = xp_now_ns(), age_ns = query->mapped_ns ? now_ns - query->mapped_ns : 0,
		 now_unix_ns = xp_clock_ns(CLOCK_REALTIME);
	const struct xp_wanted_file wanted = { .ancestry = *query->ancestry,
					       .mapping = *mapping,
					       .path = query->path,
					       .build_id = build_id,
					       .mapped_ns = now_ns - age_ns,
					       .now_ns = now_ns,
					       .mapped_unix_ns = now_unix_ns - age_ns,
					       .now_unix_ns = now_unix_ns };

	return find_file(images, &wanted);
}

static bool is_settled(const struct xp_image *image)
{
	return image->fd >= 0 && !image->status.st_uid &&
	       !(image->status.st_mode & (S_IWGRP | S_IWOTH)) &&
	       xp_timespec_ns(image->status.st_ctim) + SETTLED_NS < xp_clock_ns(CLOCK_REALTIME);
}

/* Deleting, renaming or writing the file moves its ctime. */
static bool still_holds(struct confirmed *slot, uint64_t mapped_ns)
{
	struct stat status;

	if (mapped_ns < slot->looked_ns + XP_SECOND)
		return true;
	if (xp_io_known_status(slot->image->fd, &status) ||
	    xp_timespec_ns(status.st_ctim) != xp_timespec_ns(slot->image->status.st_ctim))
		return false;
	slot->looked_ns = mapped_ns;
	return true;
}

static struct xp_image *find_by_build_id(struct xp_live_images *images,
					 const struct xp_file_query *query)
{
	const struct xp_mapping_record *mapping = query->mapping;
	uint64_t mapped_ns = query->mapped_ns, start;
	struct confirmed found = { .until_ns = mapped_ns + CONFIRMED_NS,
				   .looked_ns = mapped_ns,
				   .file_off = mapping->file_off,
				   .length = mapping->length },
			 *slot;

	memcpy(found.build_id, mapping->build_id, mapping->build_id_size);
	memcpy(&start, found.build_id, sizeof(start));
	slot = &images->confirmed[xp_hash(start, found.length) % CONFIRMED];
	if (mapped_ns < slot->until_ns && slot->file_off == found.file_off &&
	    slot->length == found.length &&
	    !memcmp(slot->build_id, found.build_id, BUILD_ID_BYTES) &&
	    !strcmp(slot->image->path, mapping->path) && still_holds(slot, mapped_ns))
		return slot->image;
	found.image = find_by_path(images, query);
	if (is_settled(found.image)) {
		xp_image_get(found.image);
		xp_image_put(slot->image);
		*slot = found;
	}
	return found.image;
}

struct xp_image *xp_live_images_find(struct xp_live_images *images,
				     const struct xp_file_query *query)
{
	struct xp_image *image;

	if (g_hash_table_size(images->by_key) > images->trim_at)
		trim(images, IDLE_IMAGES);
	if (!strcmp(query->mapping->path, "[vdso]"))
		image = find_vdso(images, query->ancestry->tid, query->mapping);
	else if (query->mapping->build_id_size)
		image = find_by_build_id(images, query);
	else
		image = find_by_path(images, query);
	image->last_mapped = ++images->clock;
	return image;
}

static gboolean is_answered(void *key G_GNUC_UNUSED, void *value, void *unused G_GNUC_UNUSED)
{
	const struct awaited *awaited = value;
	struct xp_file_search *search = awaited->search;

	if (!xp_io_job_is_done(&search->job))
		return false;
	xp_image_settle(awaited->image, search->found,
			search->found ? NULL : xp_file_search_problem(search));
	return true;
}

void xp_live_images_poll(struct xp_live_images *images)
{
	g_hash_table_foreach_remove(images->awaited, is_answered, NULL);
}

uint64_t xp_live_images_misses(const struct xp_live_images *images)
{
	return images->misses;
}

void xp_live_images_close_unused(struct xp_live_images *images)
{
	trim(images, MAX(images->clock - images->clock_at_closing, 1));
	images->clock_at_closing = images->clock;
}
