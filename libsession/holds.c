#include "libsession/holds.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "libbase/file.h"
#include "libsession/layout.h"
#include "libsession/reader.h"

#define LINK_PREFIX "tables-"
#define PATH_PREFIX "dir-"

enum {
	/* A visit may wait for a mount, so paths are left alone until there are this many. */
	MANY_PATHS = 256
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

static void link_tables(int holds_fd, const char *path)
{
	g_autofree char *name = NULL;
	struct stat status;

	/* The links of two caches would keep each other for ever. */
	if (!is_own_file(AT_FDCWD, path, &status) || status.st_nlink > 1)
		return;
	name = g_strdup_printf(LINK_PREFIX "%jx", (uintmax_t)status.st_ino);
	linkat(AT_FDCWD, path, holds_fd, name, 0);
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

static void tidy(int holds_fd, bool thorough)
{
	g_autoptr(GPtrArray) names = xp_file_list(holds_fd, ".");
	guint paths = 0;

	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		struct stat status;

		paths += g_str_has_prefix(name, PATH_PREFIX);
		if (g_str_has_prefix(name, LINK_PREFIX) && is_own_file(holds_fd, name, &status) &&
		    status.st_nlink == 1)
			unlinkat(holds_fd, name, 0);
	}
	if (names && (thorough || paths >= MANY_PATHS))
		renew_paths(holds_fd, names, thorough);
}

static int open_holds(int cache_fd)
{
	mkdirat(cache_fd, XP_HOLDS_DIR, 0700);
	return xp_file_open_dir(cache_fd, XP_HOLDS_DIR);
}

void xp_holds_add(int cache_fd, const char *session_dir)
{
	XP_AUTO_FD holds_fd = open_holds(cache_fd);

	if (holds_fd < 0)
		return;
	hold(holds_fd, session_dir);
	tidy(holds_fd, false);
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

GHashTable *xp_holds_read(int cache_fd)
{
	XP_AUTO_FD holds_fd = open_holds(cache_fd);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GHashTable *holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) names = NULL;

	tidy(holds_fd, true);
	names = xp_file_list(holds_fd, ".");
	/* Paths sort before links, so a holder has a name if it can. */
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *dir = held_dir(holds_fd, names->pdata[i]);
		g_autoptr(GPtrArray) tables = dir ? tables_in(dir) : NULL;

		for (guint k = 0; tables && k < tables->len; k++)
			read_once(AT_FDCWD, tables->pdata[k], dir, seen, holders);
		if (g_str_has_prefix(names->pdata[i], LINK_PREFIX))
			read_once(holds_fd, names->pdata[i], "", seen, holders);
	}
	return holders;
}
