#include "daemon/jit/watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "daemon/import/jit_files.h"
#include "daemon/jit/feed.h"
#include "daemon/unwind/code.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libprocess/procfs.h"

#define COPIED_PER_TAKE (16 << 20)
/* Leaves room below it for the serials of images. */
#define AGE_SHIFT 40

struct xp_jit_watch {
	GList link;
	struct xp_image *image;
	uint32_t pid;
	struct xp_procfs_self self;
	uint64_t began_ns, looked_ns;
	int tmp_fd; /* keeps a container's /tmp within reach after its last process */
	struct xp_jit_feed map, dump;
	bool ended;
};

static void add_growth(struct xp_jit_watches *watches, const struct xp_jit_watch *watch,
		       struct xp_jit_growth growth)
{
	if (!watches->growth) {
		watches->growth = g_array_new(FALSE, FALSE, sizeof(growth));
		g_array_set_clear_func(watches->growth, xp_jit_growth_clear);
	}
	growth.image = xp_image_get(watch->image);
	g_array_append_val(watches->growth, growth);
}

static void note_status(struct xp_jit_watches *watches, const struct xp_jit_watch *watch,
			struct xp_jit_feed *feed, const struct stat *status)
{
	uint64_t budget = COPIED_PER_TAKE - watches->copied;
	struct xp_jit_growth growth;

	if (xp_jit_feed_look(feed, status, watch->began_ns, watch->looked_ns, &budget, &growth))
		add_growth(watches, watch, growth);
	watches->copied = COPIED_PER_TAKE - budget;
}

static void drop_feed(struct xp_jit_watches *watches, struct xp_jit_feed *feed)
{
	watches->maps -= feed->fd >= 0 && !feed->is_dump;
	xp_close(&feed->fd);
}

/* Containers that share /tmp may each have a process with that pid. */
static void notice_sharing(struct xp_jit_watches *watches, struct xp_jit_feed *feed,
			   const struct stat *status)
{
	for (GList *item = watches->all.head; item; item = item->next) {
		struct xp_jit_watch *watch = item->data;
		struct xp_jit_feed *other = feed->is_dump ? &watch->dump : &watch->map;

		if (other->seen && other->status.st_ino == status->st_ino &&
		    other->status.st_dev == status->st_dev)
			other->shared = feed->shared = true;
	}
}

/* Anyone can make a file in /tmp. The process may have changed its user since it was asked. */
static bool is_its_own(struct xp_jit_watch *watch, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_nlink <= 1 &&
	       (!status->st_uid || status->st_uid == watch->self.uid ||
		(xp_procfs_self(watch->pid, &watch->self) && status->st_uid == watch->self.uid));
}

/* `route` is an O_PATH descriptor, or negative. */
static bool adopt(struct xp_jit_watches *watches, struct xp_jit_watch *watch, int route,
		  struct xp_jit_feed *feed)
{
	struct stat status;
	int fd;

	if (route < 0 || fstat(route, &status) || !is_its_own(watch, &status) ||
	    (fd = xp_file_reopen_regular(route)) < 0)
		return false;
	drop_feed(watches, feed);
	*feed = (struct xp_jit_feed){ .fd = fd, .is_dump = feed->is_dump };
	watches->maps += !feed->is_dump;
	notice_sharing(watches, feed, &status);
	note_status(watches, watch, feed, &status);
	return true;
}

static void look(struct xp_jit_watches *watches, struct xp_jit_watch *watch)
{
	uint64_t now_ns = xp_now_ns();
	struct stat status;
	char name[32];

	snprintf(name, sizeof(name), "perf-%u.map", watch->self.pid);
	if (!fstatat(watch->tmp_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    (watch->map.fd < 0 || status.st_ino != watch->map.status.st_ino)) {
		XP_AUTO_FD route = openat(watch->tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		adopt(watches, watch, route, &watch->map);
	} else if (watch->map.fd >= 0 && !fstat(watch->map.fd, &status)) {
		note_status(watches, watch, &watch->map, &status);
	}
	if (watch->dump.fd >= 0 && !fstat(watch->dump.fd, &status))
		note_status(watches, watch, &watch->dump, &status);
	watch->looked_ns = now_ns;
	watch->image->age = now_ns / XP_SECOND << AGE_SHIFT;
}

struct xp_jit_watch *xp_jit_watch_new(struct xp_jit_watches *watches, uint32_t pid, uint32_t tid,
				      uint64_t began_ns)
{
	struct xp_jit_watch *watch = g_new0(struct xp_jit_watch, 1);
	uint64_t now_ns = xp_now_ns();

	watch->image = xp_image_new(XP_IMAGE_ANONYMOUS, "[anon]");
	watch->image->problem = g_strdup("no file holds this code");
	watch->image->generated = true;
	watch->pid = pid;
	watch->map.fd = watch->dump.fd = watch->tmp_fd = -1;
	watch->dump.is_dump = true;
	watch->began_ns = began_ns;
	watch->link.data = watch;
	g_queue_push_tail_link(&watches->all, &watch->link);
	if (watches->era)
		return watch;
	watch->image->code = xp_code_new_live(pid);
	/* One that has gone already is taken for a neighbour of ours. */
	watch->self = (struct xp_procfs_self){ .pid = pid, .uid = geteuid() };
	xp_procfs_self(pid, &watch->self);
	watch->tmp_fd = xp_route_open_tmp(tid);
	if (watch->tmp_fd < 0 && watch->self.pid == pid)
		watch->tmp_fd = xp_route_open_tmp(0);
	watch->began_ns = began_ns ? began_ns : now_ns - MIN(now_ns, watch->self.age_ns);
	watch->looked_ns = watch->began_ns;
	look(watches, watch);
	return watch;
}

static void look_last(struct xp_jit_watches *watches, struct xp_jit_watch *watch, uint64_t ended_ns)
{
	look(watches, watch);
	for (guint i = 0; watches->growth && i < watches->growth->len; i++) {
		struct xp_jit_growth *growth = &g_array_index(watches->growth, struct xp_jit_growth,
							      i);

		growth->foreign |= growth->image == watch->image && growth->last_ns > ended_ns;
	}
}

static void look_back(struct xp_jit_watches *watches, const struct xp_jit_watch *watch,
		      uint64_t ended_ns)
{
	const struct xp_jit_life life = { watch->pid, watch->began_ns, ended_ns, watch->dump.fd };
	struct xp_jit_growth growth;

	/* Its image has a number once it has been sampled. */
	if (!watch->image->segment)
		return;
	if (xp_jit_files_find_map(watches->era, &life, &growth))
		add_growth(watches, watch, growth);
	if (xp_jit_files_find_dump(watches->era, &life, &growth))
		add_growth(watches, watch, growth);
}

void xp_jit_watch_end(struct xp_jit_watches *watches, struct xp_jit_watch *watch, uint64_t ended_ns)
{
	if (!watch || watch->ended)
		return;
	if (watches->era)
		look_back(watches, watch, ended_ns);
	else
		look_last(watches, watch, ended_ns);
	drop_feed(watches, &watch->map);
	drop_feed(watches, &watch->dump);
	xp_close(&watch->tmp_fd);
	g_queue_unlink(&watches->all, &watch->link);
	watch->ended = true;
}

void xp_jit_watch_free(struct xp_jit_watches *watches, struct xp_jit_watch *watch)
{
	if (!watch)
		return;
	xp_jit_watch_end(watches, watch, UINT64_MAX);
	add_growth(watches, watch, (struct xp_jit_growth){ .fd = -1, .ended = true });
	xp_image_put(watch->image);
	g_free(watch);
}

struct xp_image *xp_jit_watch_image(const struct xp_jit_watch *watch)
{
	return watch->image;
}

bool xp_jit_is_dump(const char *path)
{
	const char *base = strrchr(path, '/');

	return base && g_str_has_prefix(base, "/jit-") &&
	       (g_str_has_suffix(base, ".dump") || g_str_has_suffix(base, ".dump (deleted)"));
}

void xp_jit_watch_add_dump(struct xp_jit_watches *watches, struct xp_jit_watch *watch,
			   const struct xp_kin *kin, const struct xp_mapping_record *mapping)
{
	if (watches->era) {
		if (!watch->ended && watch->dump.fd < 0)
			watch->dump.fd = xp_jit_files_open_dump(watches->era, mapping);
		return;
	}
	for (int way = 0; way < XP_ROUTES && !watch->ended; way++) {
		XP_AUTO_FD route = xp_route_open(way, kin, mapping, mapping->path);
		struct stat status;

		if (route < 0 || fstat(route, &status) || status.st_ino != mapping->inode)
			continue;
		if ((watch->dump.fd >= 0 && status.st_ino == watch->dump.status.st_ino) ||
		    adopt(watches, watch, route, &watch->dump))
			return;
	}
}

void xp_jit_watches_look(struct xp_jit_watches *watches, uint64_t rest_ns)
{
	if (!watches->all.length || xp_now_ns() < watches->looked_ns + rest_ns)
		return;
	for (GList *item = watches->all.head; item; item = item->next)
		look(watches, item->data);
	watches->looked_ns = xp_now_ns();
}

void xp_jit_watches_end(struct xp_jit_watches *watches)
{
	for (struct xp_jit_watch *watch; (watch = g_queue_peek_head(&watches->all));) {
		xp_jit_watch_end(watches, watch, UINT64_MAX);
		add_growth(watches, watch, (struct xp_jit_growth){ .fd = -1, .ended = true });
	}
}

GArray *xp_jit_watches_take(struct xp_jit_watches *watches)
{
	watches->copied = 0;
	return g_steal_pointer(&watches->growth);
}
