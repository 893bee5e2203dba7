#include "libsession/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/format.h"

#define CURRENT "current"
#define PREVIOUS "previous"
#define INCOMING ".incoming"
#define LOCK ".lock"

enum {
	SEGMENT_DIGITS = 8
};

struct xp_store {
	char *dir;
	int dir_fd;
	int lock_fd;
	bool replace; /* the next commit starts a new session */
};

static bool is_segment_name(const char *name)
{
	return strlen(name) == SEGMENT_DIGITS && strspn(name, G_CSET_DIGITS) == SEGMENT_DIGITS;
}

static bool is_segment_file(const char *name)
{
	return !strcmp(name, XP_TABLES_FILE) || !strcmp(name, XP_STACKS_FILE) ||
	       g_str_has_suffix(name, XP_SAMPLES_SUFFIX);
}

enum level {
	SESSION,
	SEGMENT
};
enum action {
	CHECK,
	DELETE
};

/* Deletes a session or a segment, or checks that it could: it must hold only xprof's files. */
static int sweep(int parent_fd, const char *parent, const char *name, enum level level,
		 enum action action, struct xp_error *err)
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

		if (!(level == SESSION ? is_segment_name(item) : is_segment_file(item)))
			return xp_refuse(err, -ENOTEMPTY,
					 "%s/%s is not xprof's, and would be deleted with the old "
					 "profile; move it, or choose another directory with -d",
					 path, item);
		if (level == SESSION)
			result = sweep(fd, path, item, SEGMENT, action, err);
		else if (action == DELETE && unlinkat(fd, item, 0))
			result = xp_fail(err, -errno, "cannot delete %s/%s", path, item);
		if (result)
			return result;
	}
	if (action == DELETE && unlinkat(parent_fd, name, AT_REMOVEDIR))
		return xp_fail(err, -errno, "cannot delete %s", path);
	return 0;
}

static int take_lock(struct xp_store *store, struct xp_error *err)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = openat(store->dir_fd, LOCK, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	int cause;

	if (fd < 0)
		return xp_refuse(err, -errno,
				 "cannot write in %s: %s; choose another directory with -d",
				 store->dir, g_strerror(errno));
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
	return xp_refuse(err, -EBUSY,
			 "another xprof (pid %d) is already recording into %s; wait for it, or "
			 "choose another directory with -d",
			 lock.l_pid, store->dir);
}

static int prepare(struct xp_store *store, struct xp_error *err)
{
	int result;

	if (g_mkdir_with_parents(store->dir, 0700) ||
	    (store->dir_fd = open(store->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return xp_refuse(
			err, -errno,
			"cannot use %s as the session directory: %s; choose another with -d",
			store->dir, g_strerror(errno));
	result = take_lock(store, err);
	if (!result && store->replace)
		result = sweep(store->dir_fd, store->dir, CURRENT, SESSION, CHECK, err);
	if (!result && store->replace)
		result = sweep(store->dir_fd, store->dir, PREVIOUS, SESSION, CHECK, err);
	return result;
}

int xp_store_open(const char *dir, bool append, struct xp_store **result, struct xp_error *err)
{
	struct xp_store *store = g_new(struct xp_store, 1);
	int status;

	*store = (struct xp_store){ g_strdup(dir), -1, -1, .replace = !append };
	status = prepare(store, err);
	if (status)
		xp_store_close(store);
	else
		*result = store;
	return status;
}

int xp_store_begin_segment(struct xp_store *store, struct xp_error *err)
{
	int fd = sweep(store->dir_fd, store->dir, INCOMING, SEGMENT, DELETE, err);

	if (fd)
		return fd;
	if (mkdirat(store->dir_fd, INCOMING, 0700) ||
	    (fd = xp_file_open_dir(store->dir_fd, INCOMING)) < 0)
		return xp_fail(err, -errno, "cannot write in %s", store->dir);
	return fd;
}

static int retire_current(const struct xp_store *store, struct xp_error *err)
{
	int result;

	if (faccessat(store->dir_fd, CURRENT, F_OK, 0))
		return 0;
	result = sweep(store->dir_fd, store->dir, PREVIOUS, SESSION, DELETE, err);
	if (!result && renameat(store->dir_fd, CURRENT, store->dir_fd, PREVIOUS))
		return xp_fail(err, -errno, "cannot rename %s/" CURRENT, store->dir);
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
	if ((mkdirat(store->dir_fd, CURRENT, 0700) && errno != EEXIST) ||
	    (session_fd = xp_file_open_dir(store->dir_fd, CURRENT)) < 0 ||
	    !(names = xp_file_list(session_fd, ".")))
		return xp_fail(err, -errno, "cannot write %s/" CURRENT, store->dir);
	for (guint i = 0; i < names->len; i++)
		if (is_segment_name(names->pdata[i]))
			last = strtoul(names->pdata[i], NULL, 10);
	snprintf(name, sizeof(name), "%0*lu", SEGMENT_DIGITS, last + 1);
	if (renameat(store->dir_fd, INCOMING, session_fd, name))
		return xp_fail(err, -errno, "cannot write %s/" CURRENT, store->dir);
	return 0;
}

void xp_store_close(struct xp_store *store)
{
	if (!store)
		return;
	if (store->lock_fd >= 0)
		sweep(store->dir_fd, store->dir, INCOMING, SEGMENT, DELETE, NULL);
	xp_close(&store->lock_fd);
	xp_close(&store->dir_fd);
	g_free(store->dir);
	g_free(store);
}

static bool is_locked(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, LOCK, NULL);
	XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, path);
	struct flock lock = { .l_type = F_RDLCK };

	return fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

/* NULL with errno set if there is no segment at `path`. */
static GPtrArray *list_segments(const char *path)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, path);
	g_autoptr(GPtrArray) segments = NULL;

	if (!names)
		return NULL;
	segments = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < names->len; i++)
		if (is_segment_name(names->pdata[i]))
			g_ptr_array_add(segments, g_build_filename(path, names->pdata[i], NULL));
	errno = ENOENT;
	return segments->len ? g_steal_pointer(&segments) : NULL;
}

static int explain_absence(const char *dir, const char *name, int cause, struct xp_error *err)
{
	if (cause == EACCES)
		return xp_refuse(
			err, -cause,
			"cannot read %s: permission denied; a session is private to the user "
			"who recorded it, so run this as that user (with sudo, if it was root)",
			dir);
	if (cause != ENOENT)
		return xp_fail(err, -cause, "cannot read the session directory %s", dir);
	if (name)
		return xp_refuse(err, -cause, "there is no session named '%s' in %s", name, dir);
	return xp_refuse(err, -cause,
			 "there is no profile in %s; make one with 'xprof record -- COMMAND', or "
			 "name another directory with -d",
			 dir);
}

int xp_session_find(const char *dir, const char *name, struct xp_session *session,
		    struct xp_error *err)
{
	g_autofree char *path = NULL;
	GPtrArray *segments;

	if (!dir)
		dir = access(XP_DEFAULT_DIR, F_OK) && !access(XP_SYSTEM_DIR, F_OK) ? XP_SYSTEM_DIR :
										     XP_DEFAULT_DIR;
	path = g_build_filename(dir, name ? name : CURRENT, NULL);
	segments = list_segments(path);
	if (!segments && errno == ENOENT && !name && (segments = list_segments(dir))) {
		/* The path of a session itself, such as xprof_data/previous. */
		g_autofree char *whole = g_canonicalize_filename(dir, NULL);

		*session = (struct xp_session){ .dir = g_path_get_dirname(whole),
						.path = g_strdup(dir),
						.segments = segments };
		session->live = g_str_has_suffix(whole, "/" CURRENT) && is_locked(session->dir);
		return 0;
	}
	if (!segments)
		return explain_absence(dir, name, errno, err);
	*session = (struct xp_session){
		.dir = g_strdup(dir),
		.path = g_steal_pointer(&path),
		.segments = segments,
		.live = (!name || !strcmp(name, CURRENT)) && is_locked(dir),
	};
	return 0;
}

void xp_session_clear(struct xp_session *session)
{
	g_clear_pointer(&session->dir, g_free);
	g_clear_pointer(&session->path, g_free);
	g_clear_pointer(&session->segments, g_ptr_array_unref);
}
