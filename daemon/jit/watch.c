#include "daemon/jit/watch.h"

#include <string.h>

#include "daemon/import/jit_files.h"
#include "daemon/jit/lookout.h"
#include "daemon/unwind/code.h"
#include "libbase/clock.h"
#include "libbase/file.h"

#define COPIED_PER_TAKE (16 << 20)
/* Leaves room below it for the serials of images. */
#define AGE_SHIFT 40

struct xp_jit_watch {
	GList link;
	struct xp_image *image;
	uint32_t pid;
	uint64_t began_ns;
	struct xp_jit_lookout *lookout;	   /* of a living process */
	bool blocked;			   /* its last look has not returned */
	struct xp_dump_mapping *announced; /* owned, until the lookout can take it */
	bool has_map, ended;
	int dump_fd; /* of a process of the past */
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

/* Containers that share /tmp may each have a process with that pid. */
static bool is_shared(struct xp_jit_watches *watches, struct xp_jit_lookout *lookout, bool is_dump)
{
	struct xp_jit_feed *feed = is_dump ? &lookout->dump : &lookout->map;

	for (GList *item = watches->all.head; item; item = item->next) {
		const struct xp_jit_watch *watch = item->data;
		struct xp_jit_feed *other = is_dump ? &watch->lookout->dump : &watch->lookout->map;

		if (!watch->blocked && other != feed && other->seen &&
		    other->status.st_ino == feed->status.st_ino &&
		    other->status.st_dev == feed->status.st_dev)
			other->shared = feed->shared = true;
	}
	return feed->shared;
}

static void take_growth(struct xp_jit_watches *watches, struct xp_jit_watch *watch)
{
	struct xp_jit_lookout *lookout = watch->lookout;

	for (guint i = 0; i < lookout->growth->len; i++) {
		struct xp_jit_growth growth = g_array_index(lookout->growth, struct xp_jit_growth,
							    i);

		growth.doubtful |= growth.fd >= 0 && is_shared(watches, lookout, growth.is_dump);
		watches->copied += growth.bytes ? growth.size - growth.from : 0;
		add_growth(watches, watch, growth);
	}
	g_array_set_size(lookout->growth, 0);
	watches->maps += !watch->has_map && lookout->map.fd >= 0;
	watch->has_map = lookout->map.fd >= 0;
}

static void look(struct xp_jit_watches *watches, struct xp_jit_watch *watch)
{
	uint64_t budget = COPIED_PER_TAKE - MIN(COPIED_PER_TAKE, watches->copied);

	watch->image->age = xp_now_ns() / XP_SECOND << AGE_SHIFT;
	if (watch->blocked && !xp_io_job_is_done(&watch->lookout->job))
		return;
	if (!watch->lookout->announced)
		watch->lookout->announced = g_steal_pointer(&watch->announced);
	watch->blocked = !xp_jit_lookout_look(watch->lookout, budget);
	if (!watch->blocked)
		take_growth(watches, watch);
}

struct xp_jit_watch *xp_jit_watch_new(struct xp_jit_watches *watches, uint32_t pid, uint32_t tid,
				      uint64_t began_ns, const struct xp_maps *maps)
{
	struct xp_jit_watch *watch = g_new0(struct xp_jit_watch, 1);

	watch->image = xp_image_new(XP_IMAGE_ANONYMOUS, "[anon]");
	watch->image->problem = g_strdup("no file holds this code");
	watch->image->generated = true;
	watch->pid = pid;
	watch->dump_fd = -1;
	watch->began_ns = began_ns;
	watch->link.data = watch;
	g_queue_push_tail_link(&watches->all, &watch->link);
	if (watches->era)
		return watch;
	watch->image->code = xp_code_new_live(pid, maps);
	watch->lookout = xp_jit_lookout_new(pid, tid, began_ns);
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
	const struct xp_jit_life life = { watch->pid, watch->began_ns, ended_ns, watch->dump_fd };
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
	watches->maps -= watch->has_map;
	if (watch->lookout)
		xp_io_job_free(&watch->lookout->job);
	g_free(watch->announced);
	xp_close(&watch->dump_fd);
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
	if (watch->ended)
		return;
	if (watches->era && watch->dump_fd < 0) {
		watch->dump_fd = xp_jit_files_open_dump(watches->era, mapping);
	} else if (!watches->era) {
		g_free(watch->announced);
		watch->announced = xp_dump_mapping_new(kin, mapping);
		look(watches, watch);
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
