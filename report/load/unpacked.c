#include "report/load/unpacked.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPEAKER "xprof: "

static struct keeper {
	GPid pid;
	int lifeline_fd;
	struct keeper *next;
} * keepers;

static void await_removal(void)
{
	g_autofree struct keeper *keeper = keepers;

	keepers = keeper->next;
	close(keeper->lifeline_fd);
	waitpid(keeper->pid, NULL, 0);
}

int xp_unpacked_open(const char **dir, struct xp_error *err)
{
	g_autofree char *self = NULL, *home = NULL, *program = NULL, *answer = NULL;
	g_autoptr(GError) failure = NULL;
	struct keeper keeper = { .next = keepers };
	size_t size = 0;
	ssize_t length;
	int answer_fd;
	FILE *stream;

	if (!*dir || !g_file_test(*dir, G_FILE_TEST_IS_REGULAR))
		return 0;
	self = g_file_read_link("/proc/self/exe", NULL);
	home = g_path_get_dirname(self ? self : "");
	program = g_build_filename(home, "xprof-archive", NULL);
	if (!g_spawn_async_with_pipes(NULL, (char *[]){ program, "keep", (char *)*dir, NULL }, NULL,
				      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
				      &keeper.pid, &keeper.lifeline_fd, &answer_fd, NULL, &failure))
		return xp_refuse(err, -ENOENT, "%s", failure->message);
	keepers = g_memdup2(&keeper, sizeof(keeper));
	atexit(await_removal);
	stream = fdopen(answer_fd, "r");
	length = getdelim(&answer, &size, '\0', stream);
	fclose(stream);
	if (length <= 0)
		return xp_refuse(err, -EIO, "cannot unpack %s", *dir);
	/* The directory, or else why there is none. */
	if (*answer != '+')
		return xp_refuse(err, -EBADMSG, "%s",
				 g_strchomp(answer) +
					 (g_str_has_prefix(answer, SPEAKER) ? strlen(SPEAKER) : 0));
	*dir = g_intern_string(answer + 1);
	return 0;
}
