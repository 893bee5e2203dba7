#include "libsession/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/guard.h"
#include "libbase/text.h"
#include "libsession/eviction.h"
#include "libsession/holds.h"
#include "libsession/layout.h"
#include "libsession/reader.h"

#define SYSTEM_CACHE "/var/cache/xprof"
#define TOTAL_FILE ".bytes" /* the last count, which spares most recordings one of their own */

/* A copy is made before any tables name it. Those are written within this time. */
#define UNANNOUNCED_NS (60 * XP_SECOND)
#define COUNT_EVERY_NS (60 * XP_SECOND)

/* Counting for each copy would take quadratic time; so once for this share of the cap. */
enum {
	SLACK = 16
};

/* No atomic here pairs with anything. */
struct xp_cache {
	char *path, *session_dir;
	int dir_fd; /* with a shared lock, which tells others that a recording is going on */
	uint64_t max_bytes;
	mode_t mode;
	atomic_uint_fast64_t bytes; /* as last counted, and what was added */
	atomic_uint_fast64_t counted_bytes, counted_ns;
	atomic_int_fast64_t allowance; /* the bytes that this recording may still add */
};

static char *user_cache_path(void)
{
	struct stat home;

	/* sudo may keep HOME, and root's files there would lock the user out of their own cache. */
	if (!geteuid() && !g_getenv("XDG_CACHE_HOME") && !stat(g_get_home_dir(), &home) &&
	    home.st_uid)
		return g_strdup(SYSTEM_CACHE);
	return g_build_filename(g_get_user_cache_dir(), "xprof", NULL);
}

static char *session_cache_path(const char *session_dir)
{
	return g_build_filename(session_dir, XP_CACHE_DIR, NULL);
}

char *xp_cache_entry_name(const char *identity)
{
	if (!*identity || identity[strspn(identity, G_CSET_a_2_z G_CSET_DIGITS "-")])
		return NULL;
	return g_strconcat(identity, XP_ENTRY_SUFFIX, NULL);
}

static void note_total(struct xp_cache *cache, uint64_t bytes)
{
	cache->bytes = cache->counted_bytes = bytes;
	cache->counted_ns = xp_now_ns();
}

static bool needs_count(const struct xp_cache *cache)
{
	return cache->bytes >
		       MAX(cache->max_bytes, cache->counted_bytes + cache->max_bytes / SLACK) ||
	       xp_now_ns() > cache->counted_ns + COUNT_EVERY_NS;
}

static void prune(struct xp_cache *cache, uint64_t spare_ns)
{
	g_autofree char *total = NULL;

	xp_holds_add(cache->dir_fd, cache->session_dir);
	note_total(cache, xp_eviction_run(cache->dir_fd, cache->max_bytes,
					  xp_clock_ns(CLOCK_REALTIME_COARSE) - spare_ns));
	total = g_strdup_printf("%" PRIu64 "\n", (uint64_t)cache->bytes);
	xp_file_replace(cache->dir_fd, TOTAL_FILE, total);
}

/* Before and after our own recording, when only another can have copies that no tables name. */
static void settle(struct xp_cache *cache, bool must_count)
{
	bool alone = !flock(cache->dir_fd, LOCK_EX | LOCK_NB);

	flock(cache->dir_fd, LOCK_SH | LOCK_NB);
	if (must_count || cache->bytes > cache->max_bytes)
		prune(cache, alone ? 0 : UNANNOUNCED_NS);
	else
		xp_holds_add(cache->dir_fd, cache->session_dir);
}

/* Takes over `fd`. */
static struct xp_cache *cache_new(const char *path, int fd, const char *session_dir,
				  uint64_t max_bytes)
{
	g_autofree char *total = g_build_filename(path, TOTAL_FILE, NULL);
	struct xp_cache *cache = g_atomic_rc_box_new(struct xp_cache);

	*cache = (struct xp_cache){ .path = g_strdup(path),
				    .session_dir = g_strdup(session_dir),
				    .dir_fd = fd,
				    .max_bytes = max_bytes,
				    .mode = 0600,
				    .allowance = (int64_t)max_bytes };
	xp_eviction_inherit(fd);
	note_total(cache, (uint64_t)xp_file_number(total, INT64_MAX));
	return cache;
}

/* Returns as xp_cache_open() does. */
static int check_cap(const struct xp_cache *cache, struct xp_error *err)
{
	uint64_t held_bytes = 0;
	g_autofree char *text = cache->bytes > cache->max_bytes ?
					xp_eviction_explain(cache->dir_fd, cache->path,
							    &held_bytes) :
					NULL;

	if (held_bytes <= cache->max_bytes)
		return 0;
	return xp_refuse(err, 1, "the cache is above its cap of %s (--cache-size): %s",
			 xp_text_size(cache->max_bytes).text, text);
}

static int open_own_dir(const char *path)
{
	struct stat status;
	int fd;

	if (g_mkdir_with_parents(path, 0700) ||
	    (fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return -errno;
	if (!fstat(fd, &status) && status.st_uid == geteuid() &&
	    !faccessat(fd, ".", W_OK, AT_EACCESS))
		return fd;
	close(fd);
	return -EACCES;
}

int xp_cache_open(const char *session_dir, uint64_t max_bytes, struct xp_cache **cache,
		  struct xp_error *err)
{
	g_autofree char *path = user_cache_path();
	int fd = open_own_dir(path);

	if (fd < 0) {
		g_free(path);
		path = session_cache_path(session_dir);
		fd = open_own_dir(path);
	}
	if (fd < 0)
		return xp_fail(err, fd, "cannot keep copies of binaries in %s", path);
	*cache = cache_new(path, fd, session_dir, max_bytes);
	settle(*cache, false);
	return check_cap(*cache, err);
}

int xp_cache_open_guarded(const char *session_dir, uint64_t max_bytes, gid_t group,
			  struct xp_cache **cache, struct xp_error *err)
{
	g_autofree char *path = strcmp(session_dir, XP_SYSTEM_DIR) ? user_cache_path() :
								     g_strdup(SYSTEM_CACHE);
	/* Other recordings use that one too, so it is never opened to a group. */
	XP_AUTO_FD fd = group == XP_NO_GROUP ? xp_guard_open(path, NULL) : -1;
	g_autofree char *own = session_cache_path(session_dir);
	XP_AUTO_FD own_fd = fd < 0 ? xp_guard_open(own, err) : xp_file_open_dir(AT_FDCWD, own);
	int result = own_fd < 0 ? 0 : xp_guard_share(own_fd, group, xp_is_cache_entry);

	if (fd < 0 && own_fd < 0)
		return own_fd;
	if (result)
		return xp_fail(err, result, "cannot set who may read %s", own);
	*cache = cache_new(fd < 0 ? own : path, fcntl(fd < 0 ? own_fd : fd, F_DUPFD_CLOEXEC, 0),
			   session_dir, max_bytes);
	(*cache)->mode = group == XP_NO_GROUP ? 0600 : 0640;
	settle(*cache, true);
	return check_cap(*cache, err);
}

void xp_cache_describe(struct xp_cache *cache, struct xp_daemon_status *daemon_status)
{
	daemon_status->cache_dir = cache->path;
	daemon_status->cache_bytes = atomic_load(&cache->bytes);
	daemon_status->max_cache_bytes = cache->max_bytes;
}

int xp_cache_probe(struct xp_error *why)
{
	g_autofree char *path = user_cache_path(), *text = NULL;
	XP_AUTO_FD fd = open_own_dir(path);
	uint64_t held_bytes;

	if (fd < 0)
		return xp_refuse(
			why, fd,
			"cannot write in %s, so each session directory keeps its own copies; "
			"set XDG_CACHE_HOME to share them",
			path);
	xp_eviction_inherit(fd);
	text = xp_eviction_explain(fd, path, &held_bytes);
	return xp_refuse(why, 0, "%s", text);
}

struct xp_cache *xp_cache_ref(struct xp_cache *cache)
{
	return cache ? g_atomic_rc_box_acquire(cache) : NULL;
}

static void cache_clear(void *data)
{
	struct xp_cache *cache = data;

	close(cache->dir_fd);
	g_free(cache->path);
	g_free(cache->session_dir);
}

void xp_cache_unref(struct xp_cache *cache)
{
	if (cache)
		g_atomic_rc_box_release_full(cache, cache_clear);
}

void xp_cache_close(struct xp_cache *cache)
{
	if (cache)
		settle(cache, cache->bytes != cache->counted_bytes);
	xp_cache_unref(cache);
}

bool xp_file_unchanged(int fd, const struct stat *then)
{
	struct stat now;

	/* Not ctime: renaming or deleting the file moves that too. */
	return !fstat(fd, &now) && now.st_size == then->st_size &&
	       now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

/* Never a hard link, which would not survive an overwrite in place. */
static int copy(int to, int from, const struct stat *expected)
{
	if (ioctl(to, FICLONE, from)) {
		for (off_t done = 0; done < expected->st_size;) {
			ssize_t sent = sendfile(to, from, &done,
						(size_t)(expected->st_size - done));

			if (sent <= 0)
				return sent ? -errno : -ESTALE;
		}
	}
	return xp_file_unchanged(from, expected) ? 0 : -ESTALE;
}

/*
 * An identity does not cover every byte, so a mended file can have that of its damaged copy.
 * Another user's file is no reason to replace a copy that is whole.
 */
static bool is_up_to_date(const struct stat *entry, const struct stat *file)
{
	uint64_t changed_ns = xp_timespec_ns(file->st_ctim);
	bool is_newer = changed_ns > xp_timespec_ns(entry->st_mtim) &&
			changed_ns <= xp_clock_ns(CLOCK_REALTIME);

	return entry->st_size == file->st_size &&
	       !(is_newer && (!file->st_uid || file->st_uid == geteuid()));
}

int xp_cache_add(struct xp_cache *cache, const char *identity, int fd, const struct stat *expected,
		 struct xp_error *err)
{
	g_autofree char *name = xp_cache_entry_name(identity);
	g_autofree char *partial = NULL;
	bool is_binary = !g_str_has_prefix(identity, "kallsyms");
	XP_AUTO_FD out = -1;
	struct stat present;
	int result;

	if (!name)
		return xp_refuse(err, -EINVAL, "'%s' is not an identity", identity);
	if (needs_count(cache))
		prune(cache, UNANNOUNCED_NS);
	if (!fstatat(cache->dir_fd, name, &present, 0) && is_up_to_date(&present, expected)) {
		utimensat(cache->dir_fd, name, NULL, 0);
		return 0;
	}
	if ((uint64_t)expected->st_size > cache->max_bytes)
		return xp_refuse(err, -EFBIG, "it is larger than the whole cache (--cache-size)");
	if (is_binary && expected->st_size > cache->allowance)
		return xp_refuse(err, -ENOSPC,
				 "this recording alone has filled the cache (raise --cache-size)");

	partial = g_strdup_printf("%s.%08x" XP_PARTIAL_SUFFIX, identity, g_random_int());
	out = openat(cache->dir_fd, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, cache->mode);
	if (out < 0)
		return xp_fail(err, -errno, "cannot write in %s", cache->path);
	result = copy(out, fd, expected);
	if (!result && renameat(cache->dir_fd, partial, cache->dir_fd, name))
		result = -errno;
	if (!result) {
		cache->bytes += (uint64_t)expected->st_size;
		cache->allowance -= is_binary ? expected->st_size : 0;
		return 0;
	}
	unlinkat(cache->dir_fd, partial, 0);
	if (result == -ESTALE)
		return xp_refuse(err, result, "it changed while it was being copied");
	return xp_fail(err, result, "cannot write in %s", cache->path);
}

int xp_cache_get(const struct xp_cache *cache, const char *identity)
{
	g_autofree char *name = xp_cache_entry_name(identity);

	return name ? xp_file_open_regular(cache->dir_fd, name) : -ENOENT;
}

/* A reader finds hundreds of copies for one session directory, and holds that once. */
static void hold_once(const char *cache_dir, const char *session_dir)
{
	g_autofree char *key = g_strconcat(cache_dir, "\n", session_dir, NULL);
	XP_AUTO_FD fd = g_quark_try_string(key) ? -1 : open_own_dir(cache_dir);

	g_quark_from_string(key);
	if (fd < 0)
		return;
	xp_eviction_inherit(fd);
	xp_holds_add(fd, session_dir);
}

int xp_cache_find(const char *session_dir, const char *identity)
{
	g_autofree char *name = xp_cache_entry_name(identity);
	g_autofree char *user_dir = user_cache_path();
	g_autofree char *own_dir = session_cache_path(session_dir);
	const char *dirs[] = { own_dir, user_dir, SYSTEM_CACHE };
	int fd = -ENOENT;

	for (size_t i = 0; name && fd < 0 && i < G_N_ELEMENTS(dirs); i++) {
		g_autofree char *path = g_build_filename(dirs[i], name, NULL);

		fd = xp_file_open_regular(AT_FDCWD, path);
		if (fd >= 0 && dirs[i] != own_dir)
			hold_once(dirs[i], session_dir);
	}
	return fd;
}

/* The bytes of the copies that a segment uses and `counted` lacks, to which it adds them. */
static uint64_t count_new(const char *session_dir, const char *segment, GHashTable *counted)
{
	g_autofree char *tables = g_build_filename(segment, XP_TABLES_FILE, NULL);
	g_autoptr(GPtrArray) identities = xp_tables_read_identities(AT_FDCWD, tables);
	uint64_t bytes = 0;

	for (guint i = 0; i < identities->len; i++) {
		const char *identity = identities->pdata[i];
		XP_AUTO_FD fd = g_hash_table_add(counted, g_strdup(identity)) ?
					xp_cache_find(session_dir, identity) :
					-1;
		struct stat status;

		if (fd >= 0 && !fstat(fd, &status))
			bytes += (uint64_t)status.st_size;
	}
	return bytes;
}

uint64_t xp_cache_bytes_of(const char *session_dir, const GPtrArray *segments)
{
	g_autoptr(GHashTable)
		counted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	uint64_t bytes = 0;

	for (guint i = 0; i < segments->len; i++)
		bytes += count_new(session_dir, segments->pdata[i], counted);
	return bytes;
}

char *xp_cache_begin_segment(struct xp_cache *cache, uint64_t extra_bytes)
{
	g_autofree char *current = g_build_filename(cache->session_dir, XP_CURRENT, NULL);
	g_autoptr(GHashTable)
		counted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	uint64_t most = cache->max_bytes + extra_bytes, bytes = 0;
	g_autoptr(GPtrArray) segments = cache->bytes > most ? xp_layout_segments(current) : NULL;

	cache->allowance = (int64_t)most;
	for (guint i = segments ? segments->len : 0; i-- > 0;) {
		bytes += count_new(cache->session_dir, segments->pdata[i], counted);
		if (bytes > most)
			return g_path_get_basename(segments->pdata[i]);
	}
	return NULL;
}
