#include "report/browse/top_session.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libbase/file.h"
#include "libsession/holds.h"
#include "libsession/session.h"

/* 0 if it is; -EACCES if that cannot be known. */
static int check_live(const char *dir, struct xp_error *err)
{
	struct xp_session session;
	int result = xp_session_find(dir, NULL, &session, err);

	if (result)
		return result;
	if (!session.live)
		result = xp_refuse(err, -ESRCH,
				   "nothing is recording into %s; read it with 'xprof report -d', "
				   "or leave out -d to sample now",
				   dir);
	xp_session_clear(&session);
	return result;
}

/* Keys pressed in the terminal are not for it, and it must not outlive us. */
static void detach_recorder(void *user G_GNUC_UNUSED)
{
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static int start_recorder(struct xp_top_session *source, char *const *record_options,
			  struct xp_error *err)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *home = g_path_get_dirname(self ? self : "");
	g_autofree char *program = g_build_filename(home, "xprofd", NULL);
	const char *fixed[] = {
		program, "record", "--quiet", "--max-age", "2m", "-d", source->dir
	};
	g_autoptr(GPtrArray) argv = g_ptr_array_new();
	g_autoptr(GError) failure = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
		g_ptr_array_add(argv, (char *)fixed[i]);
	do
		g_ptr_array_add(argv, *record_options);
	while (*record_options++);
	source->log_fd = memfd_create("log", MFD_CLOEXEC);
	if (!g_spawn_async_with_fds(NULL, (char **)argv->pdata, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
				    detach_recorder, NULL, &source->recorder, -1, -1,
				    source->log_fd, &failure))
		return xp_refuse(err, -ENOENT, "%s", failure->message);
	return 0;
}

int xp_top_session_open(struct xp_top_session *source, const char *dir, char *const *record_options,
			struct xp_error *err)
{
	const char *places[] = { dir ? dir : XP_DEFAULT_DIR, XP_SYSTEM_DIR };
	g_autoptr(GError) failure = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(places) && !source->dir; i++) {
		int result = check_live(places[i], err);

		if (result && dir)
			return result;
		source->denied |= result == -EACCES;
		source->dir = result ? NULL : g_strdup(places[i]);
	}
	if (source->dir)
		return 0;
	source->dir = g_dir_make_tmp("xprof-top.XXXXXX", &failure);
	if (!source->dir)
		return xp_refuse(err, -EIO, "%s", failure->message);
	source->own = true;
	return start_recorder(source, record_options, err);
}

bool xp_top_session_has_ended(struct xp_top_session *source)
{
	if (source->recorder && waitpid(source->recorder, &source->status, WNOHANG))
		source->recorder = 0;
	return source->own && !source->recorder;
}

char *xp_top_session_log(const struct xp_top_session *source)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", source->log_fd);
	char *text = source->own ? xp_file_text(path) : NULL;

	return text ? text : g_strdup("");
}

static void remove_flat(int parent_fd, const char *path)
{
	XP_AUTO_FD fd = xp_file_open_dir(parent_fd, path);
	g_autoptr(GPtrArray) names = xp_file_list(fd, ".");

	for (guint i = 0; names && i < names->len; i++)
		unlinkat(fd, names->pdata[i], 0);
	unlinkat(parent_fd, path, AT_REMOVEDIR);
}

void xp_top_session_close(struct xp_top_session *source)
{
	XP_AUTO_FD fd = source->own ? xp_file_open_dir(AT_FDCWD, source->dir) : -1;

	if (source->recorder && !kill(source->recorder, SIGTERM))
		while (waitpid(source->recorder, NULL, 0) < 0 && errno == EINTR)
			;
	if (source->own) {
		remove_flat(fd, XP_CACHE_DIR "/" XP_HOLDS_DIR);
		remove_flat(fd, XP_CACHE_DIR);
		xp_layout_sweep(fd, source->dir, XP_CURRENT, XP_SESSION, XP_DELETE, NULL);
		unlinkat(fd, XP_LOCK_FILE, 0);
		rmdir(source->dir);
	}
}
