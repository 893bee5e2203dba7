#include "libsession/mount_probe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libbase/file.h"

/* It keeps none of our locks and streams, and writes a byte when it is through. */
static _Noreturn void visit(const GPtrArray *paths, int answer_fd)
{
	struct statx status;

	dup2(answer_fd, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	for (guint i = 0; i < paths->len; i++)
		statx(AT_FDCWD, paths->pdata[i], AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
	_exit(write(STDIN_FILENO, "", 1) != 1);
}

static bool is_readable(int fd, int patience_ms)
{
	return TEMP_FAILURE_RETRY(
		       poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, patience_ms)) > 0;
}

bool xp_mounts_answer(const GPtrArray *paths, int patience_ms)
{
	static int answer_fd = -1; /* stays open while its probe is stuck */
	bool answered;
	int ends[2];
	pid_t child;
	char byte;

	if (answer_fd >= 0 && !is_readable(answer_fd, 0))
		return false;
	xp_close(&answer_fd);
	if (pipe2(ends, O_CLOEXEC))
		return false;
	child = fork();
	if (!child) {
		if (!fork())
			visit(paths, ends[1]);
		_exit(0);
	}
	close(ends[1]);
	answer_fd = ends[0];
	if (child > 0)
		waitpid(child, NULL, 0);
	if (!is_readable(answer_fd, patience_ms))
		return false;
	answered = read(answer_fd, &byte, 1) == 1;
	xp_close(&answer_fd);
	return answered;
}
