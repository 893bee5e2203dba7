#include "libsession/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/status_file.h"
#include "libsession/trivial.h"

struct xp_store {
	char *dir;
	int dir_fd;
	int lock_fd;
	mode_t mode;  /* of new directories */
	bool replace; /* the next commit starts a new session */
};

static int refuse_busy(const struct xp_store *store, pid_t pid, struct xp_error *err)
{
	return xp_refuse(err, -EBUSY,
			 "another xprof (pid %d) is already recording into %s; %s, or "
			 "choose another directory with -d",
			 pid, store->dir,
			 xp_lock_holder(store->dir, XP_STATUS_FILE) == pid ?
				 "end it with 'xprof stop'" :
				 "wait for it");
}

static int take_lock(struct xp_store *store, struct xp_error *err)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = openat(store->dir_fd, XP_LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
			0600);
	/* Someone may have deleted the file that a daemon has locked. */
	pid_t daemon = xp_lock_holder(store->dir, XP_STATUS_FILE);
	int cause;

	if (fd < 0)
		return xp_refuse(err, -errno,
				 "cannot write in %s: %s; choose another directory with -d",
				 store->dir, g_strerror(errno));
	if (daemon >= 0) {
		close(fd);
		return refuse_busy(store, daemon, err);
	}
	/* A process lock: unlike flock(), the profiled command never shares it. */
	if (!fcntl(fd, F_SETLK, &lock)) {
		store->lock_fd = fd;
		return 0;
	}
	cause = errno;
	fcntl(fd, F_GETLK, &lock);
	close(fd);
	if (cause != EAGAIN && cause != EACCES)
		return xp_fail(err, -cause, "cannot lock %s", store->dir);
	return refuse_busy(store, lock.l_pid, err);
}

static int prepare(struct xp_store *store, struct xp_error *err)
{
	int result = xp_layout_refuse_foreign(store->dir, err);

	if (result)
		return result;
	if (g_mkdir_with_parents(store->dir, 0700) ||
	    (store->dir_fd = open(store->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return xp_refuse(
			err, -errno,
			"cannot use %s as the session directory: %s; choose another with -d",
			store->dir, g_strerror(errno));
	result = take_lock(store, err);
	if (!result && store->replace && !faccessat(store->dir_fd, XP_STATUS_FILE, F_OK, 0) &&
	    !faccessat(store->dir_fd, XP_CURRENT, F_OK, 0))
		return xp_refuse(err, -EEXIST,
				 "%s holds a daemon's history, which this recording would replace; "
				 "add to it with --append, or choose another directory with -d",
				 store->dir);
	if (!result && store->replace)
		result = xp_layout_sweep(store->dir_fd, store->dir, XP_CURRENT, XP_SESSION,
					 XP_CHECK, err);
	if (!result && store->replace)
		result = xp_layout_sweep(store->dir_fd, store->dir, XP_PREVIOUS, XP_SESSION,
					 XP_CHECK, err);
	return result;
}

static int prepare_guarded(struct xp_store *store, struct xp_error *err)
{
	struct xp_error why;

	if (xp_layout_refuse_foreign(store->dir, err))
		return -EMEDIUMTYPE;
	store->dir_fd = xp_guard_open(store->dir, &why);
	if (store->dir_fd < 0)
		return xp_refuse(
			err, store->dir_fd,
			"%s; the daemon needs a directory that only its own user controls, so choose another with -d",
			why.message);
	return take_lock(store, err);
}

static bool is_part_of_session(int dir_fd, const char *name)
{
	return xp_is_segment_name(name) || xp_is_segment_file(dir_fd, name);
}

static bool is_own_entry(const struct xp_store *store, const char *name)
{
	static const char *const own[] = { XP_CURRENT,	   XP_CACHE_DIR, XP_LOCK_FILE,
					   XP_STATUS_FILE, XP_INCOMING,	 NULL };

	return g_strv_contains(own, name) ||
	       !xp_layout_sweep(store->dir_fd, store->dir, name, XP_SESSION, XP_CHECK, NULL);
}

/* Opening the directory would also open whatever else has been private only by lying in it. */
static int check_shareable(const struct xp_store *store, const struct stat *dir, gid_t group,
			   struct xp_error *err)
{
	g_autoptr(GPtrArray) names = xp_file_list(store->dir_fd, ".");
	bool is_open = (dir->st_mode & S_IXOTH) ||
		       (dir->st_gid == group && (dir->st_mode & S_IXGRP));

	for (guint i = 0; names && !is_open && i < names->len; i++) {
		const char *name = names->pdata[i];
		struct stat item;

		if (!fstatat(store->dir_fd, name, &item, AT_SYMLINK_NOFOLLOW) &&
		    (item.st_mode & (item.st_gid == group ? 077 : 007)) &&
		    !is_own_entry(store, name))
			return xp_refuse(
				err, -EPERM,
				"--group would also let the group reach %s/%s, which is not "
				"xprof's; move it, or choose another directory with -d",
				store->dir, name);
	}
	return 0;
}

int xp_store_share(struct xp_store *store, gid_t group, struct xp_error *err)
{
	g_autofree char *current = g_build_filename(store->dir, XP_CURRENT, NULL);
	XP_AUTO_FD fd = -1;
	struct stat dir;
	int result = fstat(store->dir_fd, &dir) ?
			     xp_fail(err, -errno, "cannot use %s", store->dir) :
			     0;

	if (!result && group != XP_NO_GROUP)
		result = check_shareable(store, &dir, group, err);
	if (result)
		return result;
	fd = xp_guard_open(current, err);
	if (fd < 0)
		return fd;
	result = xp_guard_share(fd, group, is_part_of_session);
	if (!result && group != XP_NO_GROUP) {
		store->mode = 0750;
		if (fchown(store->dir_fd, (uid_t)-1, group) ||
		    fchmod(store->dir_fd, dir.st_mode | S_ISGID | 0050))
			result = -errno;
	}
	return result ? xp_fail(err, result, "cannot set who may read %s", current) : 0;
}

static struct xp_store *store_new(const char *dir, bool replace)
{
	return g_memdup2(&(struct xp_store){ g_strdup(dir), -1, -1, 0700, replace },
			 sizeof(struct xp_store));
}

static int hand_over(struct xp_store *store, int status, struct xp_store **result)
{
	if (status)
		xp_store_close(store);
	else
		*result = store;
	return status;
}

int xp_store_open(const char *dir, bool append, struct xp_store **result, struct xp_error *err)
{
	struct xp_store *store = store_new(dir, !append);

	return hand_over(store, prepare(store, err), result);
}

int xp_store_open_guarded(const char *dir, struct xp_store **result, struct xp_error *err)
{
	struct xp_store *store = store_new(dir, false);

	return hand_over(store, prepare_guarded(store, err), result);
}

int xp_store_fd(const struct xp_store *store)
{
	return store->dir_fd;
}

int xp_store_begin_segment(struct xp_store *store, struct xp_error *err)
{
	int fd = xp_layout_sweep(store->dir_fd, store->dir, XP_INCOMING, XP_SEGMENT, XP_DELETE,
				 err);

	if (fd)
		return fd;
	if (mkdirat(store->dir_fd, XP_INCOMING, store->mode) ||
	    (fd = xp_file_open_dir(store->dir_fd, XP_INCOMING)) < 0)
		return xp_fail(err, -errno, "cannot write in %s", store->dir);
	return fd;
}

static int retire_current(const struct xp_store *store, struct xp_error *err)
{
	int result;

	if (faccessat(store->dir_fd, XP_CURRENT, F_OK, 0))
		return 0;
	if (xp_session_is_trivial(store->dir, XP_CURRENT) &&
	    !xp_session_is_trivial(store->dir, XP_PREVIOUS))
		return xp_layout_sweep(store->dir_fd, store->dir, XP_CURRENT, XP_SESSION, XP_DELETE,
				       err);
	result = xp_layout_sweep(store->dir_fd, store->dir, XP_PREVIOUS, XP_SESSION, XP_DELETE,
				 err);
	if (!result && renameat(store->dir_fd, XP_CURRENT, store->dir_fd, XP_PREVIOUS))
		return xp_fail(err, -errno, "cannot rename %s/" XP_CURRENT, store->dir);
	return result;
}

int xp_store_commit_segment(struct xp_store *store, struct xp_error *err)
{
	g_autoptr(GPtrArray) names = NULL;
	XP_AUTO_FD session_fd = -1;
	unsigned long last = 0;
	char name[24];
	int result = store->replace ? retire_current(store, err) : 0;

	if (result)
		return result;
	store->replace = false;
	if ((mkdirat(store->dir_fd, XP_CURRENT, store->mode) && errno != EEXIST) ||
	    (session_fd = xp_file_open_dir(store->dir_fd, XP_CURRENT)) < 0 ||
	    !(names = xp_file_list(session_fd, ".")))
		return xp_fail(err, -errno, "cannot write %s/" XP_CURRENT, store->dir);
	for (guint i = 0; i < names->len; i++)
		if (xp_is_segment_name(names->pdata[i]))
			last = strtoul(names->pdata[i], NULL, 10);
	snprintf(name, sizeof(name), "%0*lu", XP_SEGMENT_DIGITS, last + 1);
	if (renameat(store->dir_fd, XP_INCOMING, session_fd, name))
		return xp_fail(err, -errno, "cannot write %s/" XP_CURRENT, store->dir);
	return 0;
}

void xp_store_close(struct xp_store *store)
{
	if (!store)
		return;
	if (store->lock_fd >= 0)
		xp_layout_sweep(store->dir_fd, store->dir, XP_INCOMING, XP_SEGMENT, XP_DELETE,
				NULL);
	xp_close(&store->lock_fd);
	xp_close(&store->dir_fd);
	g_free(store->dir);
	g_free(store);
}
