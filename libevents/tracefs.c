#include "libevents/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "libbase/file.h"

#define USUAL_PLACE "/sys/kernel/tracing"

int xp_tracefs_open(void)
{
	XP_AUTO_FD context = -1;
	struct statfs status;
	int fd;

	if (!statfs(USUAL_PLACE, &status) && status.f_type == TRACEFS_MAGIC) {
		fd = open(USUAL_PLACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		return fd < 0 ? -errno : fd;
	}
	context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;
	fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

GPtrArray *xp_tracefs_match(int tracefs_fd, const char *system, const char *event)
{
	g_autoptr(GPtrArray) systems = xp_file_list(tracefs_fd, "events");
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; systems && i < systems->len; i++) {
		const char *name = systems->pdata[i];
		g_autofree char *path = g_strconcat("events/", name, NULL);
		g_autoptr(GPtrArray) events = fnmatch(system, name, FNM_CASEFOLD) ?
						      NULL :
						      xp_file_list(tracefs_fd, path);

		for (guint k = 0; events && k < events->len; k++) {
			g_autofree char *id = g_build_filename(path, events->pdata[k], "id", NULL);

			if (!fnmatch(event, events->pdata[k], FNM_CASEFOLD) &&
			    !faccessat(tracefs_fd, id, F_OK, 0))
				g_ptr_array_add(found,
						g_strconcat(name, ":", events->pdata[k], NULL));
		}
	}
	return found;
}

/* The number that follows `label` in one of a tracepoint's files. */
static int64_t number_in(int tracefs_fd, const char *name, const char *file, const char *label)
{
	g_autofree char *path = g_strdelimit(g_strconcat("events/", name, file, NULL), ":", '/');
	XP_AUTO_FD fd = openat(tracefs_fd, path, O_RDONLY | O_CLOEXEC);
	char text[4096] = "";
	const char *at;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return -errno;
	at = strstr(text, label);
	return at ? strtoll(at + strlen(label), NULL, 10) : -ENOENT;
}

int64_t xp_tracefs_id(int tracefs_fd, const char *name)
{
	return number_in(tracefs_fd, name, "/id", "");
}

int64_t xp_tracefs_field(int tracefs_fd, const char *name, const char *field)
{
	g_autofree char *label = g_strconcat(" ", field, ";\toffset:", NULL);

	return number_in(tracefs_fd, name, "/format", label);
}
