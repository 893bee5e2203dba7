#include "libbase/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libbase/command.h"

static char *draft, *target;

void xp_output_abandon(void)
{
	if (draft)
		unlink(draft);
}

static void abandon(int number)
{
	xp_output_abandon();
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_on_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM, SIGPIPE };

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (signal(numbers[i], abandon) == SIG_IGN)
			signal(numbers[i], SIG_IGN);
	/* The write then fails, as on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
}

/* `old` is NULL for a new file. Returns the descriptor, or -1. */
static int open_draft(const char *path, const struct stat *old)
{
	g_autofree char *dir = NULL;
	int fd;

	target = old ? realpath(path, NULL) : strdup(path);
	if (!target)
		return -1;
	dir = g_path_get_dirname(target);
	draft = g_build_filename(dir, ".xprof-XXXXXX", NULL);
	fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, old ? 0600 : 0666);
	if (fd >= 0 && old &&
	    (fchown(fd, old->st_uid, old->st_gid) || fchmod(fd, old->st_mode & 0777))) {
		close(fd);
		unlink(draft);
		fd = -1;
	}
	if (fd < 0)
		g_clear_pointer(&draft, g_free);
	return fd;
}

/* A name such as /dev/stdout stands for a descriptor, whatever that is open on. */
static bool is_replaceable(const char *path, const struct stat *status)
{
	return S_ISREG(status->st_mode) && !access(path, W_OK) &&
	       !g_str_has_prefix(path, "/dev/std") && !g_str_has_prefix(path, "/dev/fd/") &&
	       !g_str_has_prefix(path, "/proc/");
}

int xp_output_open(const char *path)
{
	struct stat status;
	int fd = -1;

	if (!path || !strcmp(path, "-"))
		return 0;
	if (*path && lstat(path, &status) && errno == ENOENT)
		fd = open_draft(path, NULL);
	else if (!stat(path, &status) && is_replaceable(path, &status))
		fd = open_draft(path, &status);
	if (fd < 0)
		return freopen(path, "we", stdout) ? 0 : xp_say_unwritten(path);
	remove_on_signals();
	if (fd != STDOUT_FILENO) {
		dup2(fd, STDOUT_FILENO);
		close(fd);
	}
	return 0;
}

int xp_output_close(int status)
{
	if (!draft)
		return status;
	if (!status && (fflush(stdout) || ferror(stdout) || rename(draft, target))) {
		status = xp_say_unwritten(target);
		clearerr(stdout);
	}
	if (status)
		unlink(draft);
	return status;
}
