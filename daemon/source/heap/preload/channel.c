/* An allocator is no point of cancellation, so the calls that are one go through syscall(). */
#include "daemon/source/heap/preload/channel.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "libbase/clock.h"

#define NAP_NS 100000

static bool hand_over(int fd, const char *socket_name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strnlen(socket_name, sizeof(address.sun_path) - 1);
	int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = "";
	struct cmsghdr *rights = (struct cmsghdr *)control;
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ XP_HEAP_VERSION }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	bool sent;

	*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	memcpy(address.sun_path + 1, socket_name, length);
	sent = !syscall(SYS_connect, link, &address,
			offsetof(struct sockaddr_un, sun_path) + 1 + length) &&
	       syscall(SYS_sendmsg, link, &message, MSG_NOSIGNAL) == 1;
	syscall(SYS_close, link);
	return sent;
}

bool xp_channel_open(struct xp_channel *channel, const char *socket_name)
{
	struct xp_heap_head *head = MAP_FAILED;
	struct rlimit most = { 0 };
	int fd;

	/* A larger file would end the program with SIGXFSZ. */
	getrlimit(RLIMIT_FSIZE, &most);
	channel->file_bytes = most.rlim_cur < XP_HEAP_FILE_BYTES ? most.rlim_cur :
								   XP_HEAP_FILE_BYTES;
	channel->mapped = XP_HEAP_SPILL_AT;
	fd = channel->file_bytes > channel->mapped ?
		     memfd_create("xprof-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING) :
		     -1;
	if (fd < 0)
		return false;
	if (!ftruncate(fd, (off_t)channel->file_bytes) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		head = mmap(NULL, channel->mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (head != MAP_FAILED) {
		madvise(head, channel->mapped, MADV_DONTFORK);
		madvise(head, channel->mapped, MADV_DONTDUMP);
		head->pid = (uint32_t)getpid();
		channel->head = head;
		/* A child may be in another namespace than its parent. */
		xp_clock_read_offset();
		xp_channel_send_free(channel, 0);
		if (!hand_over(fd, socket_name)) {
			munmap(head, channel->mapped);
			channel->head = NULL;
		}
	}
	syscall(SYS_close, fd);
	return channel->head;
}

/* It waits for as long as the collector makes progress. Once that has stalled, it waits no more. */
void *xp_channel_reserve(struct xp_channel *channel, size_t bytes)
{
	struct xp_heap_head *head = channel->head;

	while (head->spill_read != head->spilled ||
	       head->written - head->read + bytes > XP_HEAP_RING) {
		uint64_t progress = 1 + head->read + head->spill_read, now_ns = xp_now_ns();

		if (progress != channel->progress) {
			channel->progress = progress;
			channel->progress_ns = now_ns;
		}
		if (head->closed || now_ns - channel->progress_ns > channel->patience_ns)
			return NULL;
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){ 0, NAP_NS },
			NULL);
	}
	return (char *)head + XP_HEAP_RING_AT + head->written % XP_HEAP_RING;
}

void xp_channel_send(struct xp_channel *channel, struct xp_heap_record *record)
{
	record->time_ns = xp_now_ns();
	atomic_store_explicit(&channel->head->written,
			      xp_heap_position_after(channel->head->written, record->bytes),
			      memory_order_release);
}

/* The spill is mapped only as it is needed, since the address space may have a limit. */
static void *spill_room(struct xp_channel *channel)
{
	size_t at = XP_HEAP_SPILL_AT + channel->head->spilled;
	size_t end = at + sizeof(struct xp_heap_record);

	if (end > channel->file_bytes)
		return NULL;
	if (end > channel->mapped) {
		void *head = mremap(channel->head, channel->mapped, channel->mapped + XP_HEAP_RING,
				    MREMAP_MAYMOVE);

		if (head == MAP_FAILED)
			return NULL;
		channel->head = head;
		channel->mapped += XP_HEAP_RING;
	}
	return (char *)channel->head + at;
}

void xp_channel_send_free(struct xp_channel *channel, uint64_t block)
{
	struct xp_heap_record *record = xp_channel_reserve(channel, sizeof(*record));

	if (record) {
		*record = (struct xp_heap_record){ .block = block, .bytes = sizeof(*record) };
		xp_channel_send(channel, record);
	} else if ((record = spill_room(channel))) {
		*record = (struct xp_heap_record){ xp_now_ns(), block, sizeof(*record) };
		channel->head->spilled += sizeof(*record);
	} else {
		channel->head->lost_frees++;
	}
}

void xp_channel_shrink(struct xp_channel *channel)
{
	if (channel->head)
		munmap((char *)channel->head + XP_HEAP_RING_AT, channel->mapped - XP_HEAP_RING_AT);
}

void xp_channel_regrow(struct xp_channel *channel)
{
	struct xp_heap_head *head = channel->head;

	if (!head)
		return;
	syscall(SYS_munlock, head, XP_HEAP_RING_AT);
	channel->head = mremap(head, XP_HEAP_RING_AT, channel->mapped, MREMAP_MAYMOVE);
	if (channel->head == MAP_FAILED) {
		head->lost_frees++;
		channel->head = NULL;
	}
}
