#include "libsession/holds.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libsession/layout.h"
#include "libsession/mount_probe.h"
#include "libsession/reader.h"

#define LINK_PREFIX "tables-"
#define PATH_PREFIX "dir-"
/* An attribute of linked tables. The path of a directory of holds follows. */
#define LINKED_IN "user.xprof.linked-in:"
#define PATIENCE_NS (2 * XP_SECOND)

enum {
	/* A visit may wait for a mount, so paths are left alone until there are this many. */
	MANY_PATHS = 256,
	PROBE_MS = 1000,
	ATTRIBUTES_BYTES = 4096
};

/* A visit to the held paths, any of which may be on a mount that hangs. */
struct visit {
	struct xp_io_job job;
	int holds_fd;
	GHashTable *holders; /* NULL if it is only to forget those that are gone */
	bool complete;
};

/* Leaves out mounts: a file system may not answer, and this asks none of them. */
static GPtrArray *subdirs_of(const char *dir)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, dir);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	struct stat place;

	if (!names || stat(dir, &place))
		return paths;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(dir, names->pdata[i], NULL);
		struct statx item;

		if (!statx(AT_FDCWD, path,
			   AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT | AT_SYMLINK_NOFOLLOW, STATX_TYPE,
			   &item) &&
		    S_ISDIR(item.stx_mode) &&
		    makedev(item.stx_dev_major, item.stx_dev_minor) == place.st_dev)
			g_ptr_array_add(paths, g_steal_pointer(&path));
	}
	return paths;
}

static void list_tables(const char *session_dir, GPtrArray *found)
{
	g_autoptr(GPtrArray) sessions = subdirs_of(session_dir);

	for (guint i = 0; i < sessions->len; i++) {
		const char *session = sessions->pdata[i];
		g_autoptr(GPtrArray) segments = xp_layout_segments(session);

		if (g_str_has_suffix(session, "/" XP_IMPORT_DIR))
			list_tables(session, found);
		for (guint k = 0; segments && k < segments->len; k++)
			g_ptr_array_add(found,
					g_build_filename(segments->pdata[k], XP_TABLES_FILE, NULL));
	}
}

static GPtrArray *tables_in(const char *session_dir)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);

	list_tables(session_dir, found);
	return found;
}

/* Root must not read whatever a user puts at a held path. */
static bool is_own_file(int dir_fd, const char *path, struct stat *status)
{
	return !fstatat(dir_fd, path, status, AT_SYMLINK_NOFOLLOW) && S_ISREG(status->st_mode) &&
	       status->st_uid == geteuid();
}

static char *own_attribute(int holds_fd)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", holds_fd);
	g_autofree char *dir = g_file_read_link(link, NULL);

	return g_strconcat(LINKED_IN, dir, NULL);
}

/*
 * The links of two caches would keep each other for ever, so each signs the file. Where it cannot,
 * it links only a file that has no other link.
 */
static void link_tables(int holds_fd, const char *path)
{
	g_autofree char *name = NULL, *attribute = NULL;
	struct stat status;

	if (!is_own_file(AT_FDCWD, path, &status))
		return;
	name = g_strdup_printf(LINK_PREFIX "%jx", (uintmax_t)status.st_ino);
	if (!faccessat(holds_fd, name, F_OK, 0) || linkat(AT_FDCWD, path, holds_fd, name, 0))
		return;
	attribute = own_attribute(holds_fd);
	if (lsetxattr(path, attribute, "", 0, 0) && status.st_nlink > 1)
		unlinkat(holds_fd, name, 0);
}

/* Whether the only links that are left of some tables are this hold and those of other caches. */
static bool is_deleted(int holds_fd, const char *name, const char *own)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", holds_fd, name);
	char list[ATTRIBUTES_BYTES];
	ssize_t size = llistxattr(path, list, sizeof(list));
	struct stat status, other;
	nlink_t holds = 1;

	if (!is_own_file(holds_fd, name, &status))
		return false;
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(list + at) + 1) {
		g_autofree char *link = NULL;

		if (!g_str_has_prefix(list + at, LINKED_IN) || !strcmp(list + at, own))
			continue;
		link = g_build_filename(list + at + strlen(LINKED_IN), name, NULL);
		holds += !lstat(link, &other) && other.st_dev == status.st_dev &&
			 other.st_ino == status.st_ino;
	}
	return status.st_nlink <= holds;
}

static void write_path(int holds_fd, const char *dir)
{
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, dir, -1);
	g_autofree char *name = g_strconcat(PATH_PREFIX, digest, NULL);

	if (faccessat(holds_fd, name, F_OK, 0))
		xp_file_replace(holds_fd, name, dir);
}

static void hold(int holds_fd, const char *session_dir)
{
	g_autofree char *dir = realpath(session_dir, NULL);
	g_autoptr(GPtrArray) tables = dir ? tables_in(dir) : NULL;

	for (guint i = 0; tables && i < tables->len; i++)
		link_tables(holds_fd, tables->pdata[i]);
	if (dir)
		write_path(holds_fd, dir);
}

/* The directory that a hold names; NULL if it is no such hold. */
static char *held_dir(int holds_fd, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", holds_fd, name);

	return g_str_has_prefix(name, PATH_PREFIX) ? xp_file_text(path) : NULL;
}

static void hold_all_in(int holds_fd, const char *parent)
{
	g_autoptr(GPtrArray) dirs = subdirs_of(parent);
	bool has_session = false; /* one that was taken out of its session directory */

	for (guint i = 0; i < dirs->len; i++) {
		g_autofree char *lock = g_build_filename(dirs->pdata[i], XP_LOCK_FILE, NULL);
		g_autoptr(GPtrArray) segments = xp_layout_segments(dirs->pdata[i]);
		struct stat status;

		if (is_own_file(AT_FDCWD, lock, &status))
			hold(holds_fd, dirs->pdata[i]);
		has_session |= segments != NULL;
	}
	if (has_session)
		hold(holds_fd, parent);
}

/*
 * A directory that was copied or renamed most often lies beside the place where it was. So look
 * there before a path is forgotten, and if `thorough`, around all the others too.
 */
static void renew_paths(int holds_fd, const GPtrArray *names, bool thorough)
{
	g_autoptr(GHashTable)
		parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < names->len; i++) {
		g_autofree char *dir = held_dir(holds_fd, names->pdata[i]);
		g_autofree char *parent = dir ? g_path_get_dirname(dir) : NULL;
		bool is_gone = dir && access(dir, F_OK) && (errno == ENOENT || errno == ENOTDIR);

		if (dir && (is_gone || thorough) && g_hash_table_add(parents, g_strdup(parent)))
			hold_all_in(holds_fd, parent);
		if (is_gone)
			unlinkat(holds_fd, names->pdata[i], 0);
	}
}

/* Lets go of deleted tables, and returns how many paths are held. */
static guint tidy(int holds_fd)
{
	g_autoptr(GPtrArray) names = xp_file_list(holds_fd, ".");
	g_autofree char *own = own_attribute(holds_fd);
	guint paths = 0;

	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];

		paths += g_str_has_prefix(name, PATH_PREFIX);
		if (g_str_has_prefix(name, LINK_PREFIX) && is_deleted(holds_fd, name, own))
			unlinkat(holds_fd, name, 0);
	}
	return paths;
}

static int open_holds(int cache_fd)
{
	mkdirat(cache_fd, XP_HOLDS_DIR, 0700);
	return xp_file_open_dir(cache_fd, XP_HOLDS_DIR);
}

/* `seen` has the files that were read: most have both kinds of hold. */
static void read_once(int dir_fd, const char *path, const char *holder, GHashTable *seen,
		      GHashTable *holders)
{
	g_autoptr(GPtrArray) identities = NULL;
	struct stat status;

	if (!is_own_file(dir_fd, path, &status) ||
	    !g_hash_table_add(seen, g_strdup_printf("%jx %jx", (uintmax_t)status.st_dev,
						    (uintmax_t)status.st_ino)))
		return;
	identities = xp_tables_read_identities(dir_fd, path);
	for (guint i = 0; i < identities->len; i++)
		if (!g_hash_table_contains(holders, identities->pdata[i]))
			g_hash_table_insert(holders, g_strdup(identities->pdata[i]),
					    g_strdup(holder));
}

static GHashTable *holders_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void read_holds(int holds_fd, bool with_paths, GHashTable *holders)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) names = xp_file_list(holds_fd, ".");

	/* Paths sort before links, so a holder has a name if it can. */
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *dir = with_paths ? held_dir(holds_fd, names->pdata[i]) : NULL;
		g_autoptr(GPtrArray) tables = dir ? tables_in(dir) : NULL;

		for (guint k = 0; tables && k < tables->len; k++)
			read_once(AT_FDCWD, tables->pdata[k], dir, seen, holders);
		if (g_str_has_prefix(names->pdata[i], LINK_PREFIX))
			read_once(holds_fd, names->pdata[i], "", seen, holders);
	}
}

static void do_visit(void *job)
{
	struct visit *visit = job;
	g_autoptr(GPtrArray) names = xp_file_list(visit->holds_fd, ".");
	g_autoptr(GPtrArray) dirs = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; names && i < names->len; i++) {
		char *dir = held_dir(visit->holds_fd, names->pdata[i]);

		if (dir)
			g_ptr_array_add(dirs, dir);
	}
	if (!names || (dirs->len && !xp_mounts_answer(dirs, PROBE_MS)))
		return;
	renew_paths(visit->holds_fd, names, visit->holders);
	if (visit->holders)
		read_holds(visit->holds_fd, true, visit->holders);
	visit->complete = true;
}

static void clear_visit(void *job)
{
	struct visit *visit = job;

	xp_close(&visit->holds_fd);
	g_clear_pointer(&visit->holders, g_hash_table_unref);
}

/* Returns whether all paths answered; only then may `holders`, which can be NULL, be touched. */
static bool visit_paths(int holds_fd, GHashTable *holders)
{
	/* While the last visit is stuck there is no other, which would only get stuck too. */
	static struct xp_io_job *stuck;
	static GMutex lock;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	struct visit *visit;
	bool complete;

	if (stuck && !xp_io_job_is_done(stuck))
		return false;
	g_clear_pointer(&stuck, xp_io_job_free);
	visit = g_new(struct visit, 1);
	*visit = (struct visit){ .job = { .work = do_visit, .clear = clear_visit },
				 .holds_fd = fcntl(holds_fd, F_DUPFD_CLOEXEC, 0),
				 .holders = holders ? g_hash_table_ref(holders) : NULL };
	if (!xp_io_job_run_for(&visit->job, PATIENCE_NS)) {
		stuck = &visit->job;
		return false;
	}
	complete = visit->complete;
	xp_io_job_free(&visit->job);
	return complete;
}

void xp_holds_add(int cache_fd, const char *session_dir)
{
	XP_AUTO_FD holds_fd = open_holds(cache_fd);

	if (holds_fd < 0)
		return;
	hold(holds_fd, session_dir);
	if (tidy(holds_fd) >= MANY_PATHS)
		visit_paths(holds_fd, NULL);
}

GHashTable *xp_holds_read(int cache_fd, bool *complete)
{
	XP_AUTO_FD holds_fd = open_holds(cache_fd);
	GHashTable *holders = holders_new();

	tidy(holds_fd);
	*complete = visit_paths(holds_fd, holders);
	if (*complete)
		return holders;
	g_hash_table_unref(holders);
	holders = holders_new();
	read_holds(holds_fd, false, holders);
	return holders;
}
