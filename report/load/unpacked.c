#include "report/load/unpacked.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPEAKER "xprof: "

int xp_unpacked_open(struct xp_unpacked *unpacked, const char *path, struct xp_error *err)
{
	g_autofree char *self = NULL, *home = NULL, *program = NULL, *answer = NULL;
	g_autoptr(GError) failure = NULL;
	struct stat status;
	size_t size = 0;
	ssize_t length;
	int answer_fd;
	FILE *stream;

	if (!path || stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	self = g_file_read_link("/proc/self/exe", NULL);
	home = g_path_get_dirname(self ? self : "");
	program = g_build_filename(home, "xprof-archive", NULL);
	if (!g_spawn_async_with_pipes(NULL, (char *[]){ program, "keep", (char *)path, NULL }, NULL,
				      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
				      &unpacked->keeper, &unpacked->lifeline_fd, &answer_fd, NULL,
				      &failure))
		return xp_refuse(err, -ENOENT, "%s", failure->message);
	stream = fdopen(answer_fd, "r");
	length = getdelim(&answer, &size, '\0', stream);
	fclose(stream);
	if (length <= 0)
		return xp_refuse(err, -EIO, "cannot unpack %s", path);
	/* The directory, or else why there is none. */
	if (*answer != '+')
		return xp_refuse(err, -EBADMSG, "%s",
				 g_strchomp(answer) +
					 (g_str_has_prefix(answer, SPEAKER) ? strlen(SPEAKER) : 0));
	unpacked->dir = g_strdup(answer + 1);
	return 0;
}

void xp_unpacked_close(struct xp_unpacked *unpacked)
{
	if (unpacked->keeper) {
		close(unpacked->lifeline_fd);
		waitpid(unpacked->keeper, NULL, 0);
	}
	g_free(unpacked->dir);
	*unpacked = (struct xp_unpacked){ 0 };
}
