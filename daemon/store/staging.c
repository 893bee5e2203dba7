#include "daemon/store/staging.h"

#include <fcntl.h>
#include <stdio.h>

#include "libbase/file.h"

#define STAGE XP_IMPORT_DIR

static int sweep(const struct xp_staging *staging, struct xp_error *err)
{
	return xp_layout_sweep(xp_store_fd(staging->store), staging->path, XP_CURRENT, XP_SESSION,
			       XP_DELETE, err);
}

int xp_staging_open(struct xp_staging *staging, const char *dir, bool append, struct xp_error *err)
{
	int result;

	*staging = (struct xp_staging){ .path = g_build_filename(dir, STAGE, NULL) };
	result = xp_store_open(dir, append, &staging->target, err);
	if (!result && g_file_test(staging->path, G_FILE_TEST_IS_SYMLINK))
		return xp_refuse(err, -ELOOP, "%s is a symbolic link; remove it", staging->path);
	if (!result)
		result = xp_store_open(staging->path, true, &staging->store, err);
	/* An import that was killed has left its segments. */
	return result ? result : sweep(staging, err);
}

/* It takes the place of the empty one that the store has begun. */
static int move_segment(struct xp_staging *staging, int from_fd, const char *name,
			struct xp_error *err)
{
	XP_AUTO_FD fd = xp_store_begin_segment(staging->target, err);

	if (fd < 0)
		return fd;
	if (renameat(from_fd, name, xp_store_fd(staging->target), XP_INCOMING))
		return xp_fail(err, -errno, "cannot move a segment out of %s", staging->path);
	return xp_store_commit_segment(staging->target, err);
}

int xp_staging_publish(struct xp_staging *staging, struct xp_error *err)
{
	XP_AUTO_FD fd = xp_file_open_dir(xp_store_fd(staging->store), XP_CURRENT);
	g_autoptr(GPtrArray) names = fd < 0 ? NULL : xp_file_list(fd, ".");
	int result = names ? 0 : xp_fail(err, -errno, "cannot read %s", staging->path);

	for (guint i = 0; names && !result && i < names->len; i++)
		result = move_segment(staging, fd, names->pdata[i], err);
	return result;
}

void xp_staging_close(struct xp_staging *staging)
{
	if (staging->store) {
		sweep(staging, NULL);
		unlinkat(xp_store_fd(staging->store), XP_LOCK_FILE, 0);
		g_clear_pointer(&staging->store, xp_store_close);
		unlinkat(xp_store_fd(staging->target), STAGE, AT_REMOVEDIR);
	}
	g_clear_pointer(&staging->target, xp_store_close);
	g_clear_pointer(&staging->path, g_free);
}
