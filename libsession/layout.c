#include "libsession/layout.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/chunk.h"
#include "libsession/format.h"

#define DROPPED ".old"

static bool is_numbered(const char *name, const char *suffix)
{
	return strspn(name, G_CSET_DIGITS) == XP_SEGMENT_DIGITS &&
	       !strcmp(name + XP_SEGMENT_DIGITS, suffix);
}

static bool holds(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return !access(path, F_OK);
}

const char *xp_layout_resolve(const char *dir)
{
	g_autofree char *samples = g_build_filename(dir, XP_SAMPLES_DIR, NULL);

	return *dir && !holds(dir, XP_LOCK_FILE) && holds(samples, XP_LOCK_FILE) ?
		       g_intern_string(samples) :
		       dir;
}

static bool is_foreign_session(const char *path)
{
	return holds(path, "{root}") || holds(path, "{kern}");
}

static bool has_foreign_session(const char *dir)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, dir);

	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *path = g_build_filename(dir, names->pdata[i], NULL);

		if (is_foreign_session(path))
			return true;
	}
	return false;
}

int xp_layout_refuse_foreign(const char *dir, struct xp_error *err)
{
	g_autofree char *samples = g_build_filename(dir, XP_SAMPLES_DIR, NULL);

	/* Even a run without samples leaves the file that describes OProfile's ABI. */
	if (!(holds(dir, "abi") && holds(dir, XP_SAMPLES_DIR) && !holds(samples, XP_LOCK_FILE)) &&
	    !has_foreign_session(samples) && !has_foreign_session(dir) && !is_foreign_session(dir))
		return 0;
	return xp_refuse(
		err, -EMEDIUMTYPE,
		"%s was written by OProfile itself, whose sample files xprof neither reads nor changes; "
		"use OProfile's own tools on it, and record into another directory",
		dir);
}

bool xp_is_segment_name(const char *name)
{
	return is_numbered(name, "");
}

GPtrArray *xp_layout_segments(const char *path)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, path);
	g_autoptr(GPtrArray) segments = NULL;

	if (!names)
		return NULL;
	segments = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < names->len; i++)
		if (xp_is_segment_name(names->pdata[i]))
			g_ptr_array_add(segments, g_build_filename(path, names->pdata[i], NULL));
	errno = ENOENT;
	return segments->len ? g_steal_pointer(&segments) : NULL;
}

bool xp_is_segment_file(int segment_fd, const char *name)
{
	XP_AUTO_FD handle = -1, fd = -1;

	if (!strcmp(name, XP_TABLES_FILE) || !strcmp(name, XP_STACKS_FILE) ||
	    !strcmp(name, XP_BRANCHES_FILE))
		return true;
	if (!g_str_has_suffix(name, XP_SAMPLES_SUFFIX) && !g_str_has_suffix(name, XP_ROLLUP_SUFFIX))
		return false;
	handle = openat(segment_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	fd = handle < 0 ? -errno : xp_file_reopen_regular(handle);
	errno = fd < 0 ? -fd : 0;
	return fd >= 0 && xp_chunk_file_is_ours(fd);
}

uint64_t xp_layout_bytes(int parent_fd, const char *name, int depth)
{
	XP_AUTO_FD fd = depth ? xp_file_open_dir(parent_fd, name) : -1;
	g_autoptr(GPtrArray) names = fd < 0 ? NULL : xp_file_list(fd, ".");
	struct stat status;
	uint64_t bytes = 0;

	/* A file system that compresses has fewer blocks than bytes. */
	if (!fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW))
		bytes = (uint64_t)MAX(status.st_blocks * 512, status.st_size);
	for (guint i = 0; names && i < names->len; i++)
		bytes += xp_layout_bytes(fd, names->pdata[i], depth - 1);
	return bytes;
}

int xp_layout_sweep(int parent_fd, const char *parent, const char *name, enum xp_level level,
		    enum xp_sweep action, struct xp_error *err)
{
	g_autofree char *path = g_build_filename(parent, name, NULL);
	XP_AUTO_FD fd = xp_file_open_dir(parent_fd, name);
	g_autoptr(GPtrArray) names = fd < 0 ? NULL : xp_file_list(fd, ".");

	if (!names && errno == EACCES)
		return xp_refuse(
			err, -EACCES,
			"%s is another user's, such as root's after sudo; remove it as that user, "
			"or choose another directory with -d",
			path);
	if (!names)
		return errno == ENOENT ? 0 : xp_fail(err, -errno, "cannot use %s", path);
	for (guint i = 0; i < names->len; i++) {
		const char *item = names->pdata[i];
		int result = 0;
		bool is_ours;

		errno = 0;
		is_ours = level == XP_SESSION ?
				  xp_is_segment_name(item) || is_numbered(item, DROPPED) :
				  xp_is_segment_file(fd, item);
		if (!is_ours && (errno == EMFILE || errno == ENFILE))
			return xp_fail(err, -errno, "cannot open %s/%s", path, item);
		if (!is_ours)
			return xp_refuse(err, -ENOTEMPTY,
					 "%s/%s is not xprof's, and would be deleted with the old "
					 "profile; move it elsewhere first",
					 path, item);
		if (level == XP_SESSION)
			result = xp_layout_sweep(fd, path, item, XP_SEGMENT, action, err);
		else if (action == XP_DELETE && unlinkat(fd, item, 0))
			result = xp_fail(err, -errno, "cannot delete %s/%s", path, item);
		if (result)
			return result;
	}
	if (action == XP_DELETE && unlinkat(parent_fd, name, AT_REMOVEDIR))
		return xp_fail(err, -errno, "cannot delete %s", path);
	return 0;
}

static void delete_own_files(int session_fd, const char *name)
{
	XP_AUTO_FD fd = xp_file_open_dir(session_fd, name);
	g_autoptr(GPtrArray) names = fd < 0 ? NULL : xp_file_list(fd, ".");

	for (guint i = 0; names && i < names->len; i++)
		if (xp_is_segment_file(fd, names->pdata[i]))
			unlinkat(fd, names->pdata[i], 0);
	unlinkat(session_fd, name, AT_REMOVEDIR);
}

int xp_layout_drop_segment(int session_fd, const char *name)
{
	g_autofree char *dropped = g_strconcat(name, DROPPED, NULL);

	if (!renameat(session_fd, name, session_fd, dropped))
		delete_own_files(session_fd, dropped);
	else if (errno == ENOSPC || errno == EDQUOT) /* even a name needs room */
		delete_own_files(session_fd, name);
	else if (errno != ENOENT)
		return -errno;
	return 0;
}

void xp_layout_tidy(int session_fd)
{
	g_autoptr(GPtrArray) names = xp_file_list(session_fd, ".");

	for (guint i = 0; names && i < names->len; i++)
		if (is_numbered(names->pdata[i], DROPPED))
			delete_own_files(session_fd, names->pdata[i]);
}
