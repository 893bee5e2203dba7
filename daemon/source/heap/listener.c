#include "daemon/source/heap/listener.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/source/heap/layout.h"
#include "libbase/file.h"

enum {
	MOST_CALLERS = 256 /* a process passes its memory at once, so more are strangers */
};

int xp_heap_listener_open(struct xp_heap_listener *listener, struct xp_error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = g_snprintf(listener->name, sizeof(listener->name), "xprof-heap-%08x%08x",
				g_random_int(), g_random_int());

	memcpy(address.sun_path + 1, listener->name, (size_t)length);
	listener->callers = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(listener->callers, (GDestroyNotify)xp_close);
	listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->fd < 0 ||
	    bind(listener->fd, (struct sockaddr *)&address,
		 (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) ||
	    listen(listener->fd, SOMAXCONN))
		return xp_fail(err, -errno, "cannot make the socket for --heap");
	return 0;
}

void xp_heap_listener_close(struct xp_heap_listener *listener)
{
	xp_close(&listener->fd);
	g_clear_pointer(&listener->callers, g_array_unref);
}

/* Returns false if nothing has come yet. */
static bool receive(int link, void (*take)(void *user, uint32_t pid, int fd), void *user)
{
	/* Without the padding, which would have room for a second descriptor. */
	_Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))];
	char version = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &version, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *rights;
	struct ucred peer;
	XP_AUTO_FD fd = -1;

	if (recvmsg(link, &message, MSG_CMSG_CLOEXEC) < 0)
		return errno != EAGAIN;
	rights = CMSG_FIRSTHDR(&message);
	if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != sizeof(control))
		return true;
	memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
	if (version == XP_HEAP_VERSION &&
	    !getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) })) {
		take(user, (uint32_t)peer.pid, fd);
		fd = -1;
	}
	return true;
}

void xp_heap_listener_poll(struct xp_heap_listener *listener,
			   void (*take)(void *user, uint32_t pid, int fd), void *user)
{
	GArray *callers = listener->callers;

	for (guint i = 0; i < callers->len;)
		if (receive(g_array_index(callers, int, i), take, user))
			g_array_remove_index(callers, i);
		else
			i++;
	for (int link, left = SOMAXCONN;
	     left-- && (link = accept4(listener->fd, &(struct sockaddr){ 0 }, &(socklen_t){ 0 },
				       SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;)
		if (receive(link, take, user))
			close(link);
		else if (g_array_append_val(callers, link)->len > MOST_CALLERS)
			g_array_remove_index(callers, 0);
}
