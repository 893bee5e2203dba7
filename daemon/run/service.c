#include "daemon/run/service.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <syslog.h>

#include "libbase/command.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libprocess/original_state.h"

static int starter_fd = -1;
static bool has_left;

int xp_service_detach(void)
{
	int ends[2];
	pid_t child = -1;
	char byte;

	/* Above the standard streams, even if the caller has closed some. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);
	if (!pipe2(ends, O_CLOEXEC))
		child = fork();
	if (child < 0) {
		xp_say("cannot start the daemon: %s", g_strerror(errno));
		return XP_EXIT_FAILURE;
	}
	close(ends[child != 0]);
	if (child) {
		waitpid(child, NULL, 0);
		/* If it ends without a byte, it has said why. */
		return read(ends[0], &byte, 1) == 1 ? EXIT_SUCCESS : XP_EXIT_FAILURE;
	}
	setsid();
	child = fork();
	if (child < 0)
		xp_say("cannot start the daemon: %s", g_strerror(errno));
	if (child)
		_exit(0);
	starter_fd = ends[1];
	signal(SIGHUP, SIG_IGN);
	xp_original_state_close_streams();
	return -1;
}

/* The protocol of sd_notify(3). Loading its library would slow every `record`. */
static void notify_manager(void)
{
	const char *path = g_getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	XP_AUTO_FD fd = -1;

	if (!path ||
	    g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >= sizeof(address.sun_path))
		return;
	if (*path == '@')
		*address.sun_path = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sendto(fd, "READY=1", strlen("READY=1"), 0, (const struct sockaddr *)&address,
		   (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path))) < 0)
		xp_say("cannot tell the service manager at %s: %s", path, g_strerror(errno));
}

void xp_service_ready(void)
{
	if (starter_fd < 0) {
		notify_manager();
		return;
	}
	dup2(STDIN_FILENO, STDERR_FILENO);
	openlog("xprofd", LOG_PID, LOG_DAEMON);
	has_left = true;
	if (chdir("/") || write(starter_fd, "", 1) < 0)
		xp_service_say("started, though 'xprof start' did not wait for it");
	xp_close(&starter_fd);
}

void xp_service_say(const char *message)
{
	g_autofree char *printable = xp_text_printable(message);

	if (has_left)
		syslog(LOG_WARNING, "%s", printable);
	else
		xp_say("%s", message);
}
