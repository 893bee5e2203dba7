#include "daemon/stack/runtime/jit/watch.h"

#include <string.h>

#include "daemon/stack/runtime/jit/live_files.h"
#include "daemon/stack/unwind/code.h"
#include "daemon/system/recorded/jit_files.h"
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
	struct xp_jit_live_files *live_files; /* of a living process */
	bool blocked;			      /* its last look has not returned */
	struct xp_dump_mapping *announced;    /* owned, until the live files can take it */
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
static bool is_shared(struct xp_jit_watches *watches, struct xp_jit_live_files *live_files,
		      bool is_dump)
{
	struct xp_jit_feed *feed = is_dump ? &live_files->dump : &live_files->map;

	for (GList *item = watches->all.head; item; item = item->next) {
		const struct xp_jit_watch *watch = item->data;
		struct xp_jit_feed *other = is_dump ? &watch->live_files->dump :
						      &watch->live_files->map;

		if (!watch->blocked && other != feed && other->seen &&
		    other->status.st_ino == feed->status.st_ino &&
		    other->status.st_dev == feed->status.st_dev)
			other->shared = feed->shared = true;
	}
	return feed->shared;
}

static void take_growth(struct xp_jit_watches *watches, struct xp_jit_watch *watch)
{
	struct xp_jit_live_files *live_files = watch->live_files;

	for (guint i = 0; i < live_files->growth->len; i++) {
		struct xp_jit_growth growth = g_array_index(live_files->growth,
							    struct xp_jit_growth, i);

		growth.doubtful |= growth.fd >= 0 && is_shared(watches, live_files, growth.is_dump);
		watches->copied += growth.bytes ? growth.size - growth.from : 0;
		add_growth(watches, watch, growth);
	}
	g_array_set_size(live_files->growth, 0);
	watches->maps += !watch->has_map && live_files->map.fd >= 0;
	watch->has_map = live_files->map.fd >= 0;
}

static void look(struct xp_jit_watches *watches, struct xp_jit_watch *watch)
{
	uint64_t budget = COPIED_PER_TAKE - MIN(COPIED_PER_TAKE, watches->copied);

	watch->image->age = xp_now_ns() / XP_SECOND << AGE_SHIFT;
	if (watch->blocked && !xp_io_job_is_done(&watch->live_files->job))
		return;
	if (!watch->live_files->announced)
		watch->live_files->announced = g_steal_pointer(&watch->announced);
	watch->blocked = !xp_jit_live_files_look(watch->live_files, budget);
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
	if (watches->provenance)
		return watch;
	watch->image->code = xp_code_new_live(pid, maps);
	watch->live_files = xp_jit_live_files_new(pid, tid, began_ns);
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
	if (xp_jit_files_find_map(watches->provenance, &life, &growth))
		add_growth(watches, watch, growth);
	if (xp_jit_files_find_dump(watches->provenance, &life, &growth))
		add_growth(watches, watch, growth);
}

void xp_jit_watch_end(struct xp_jit_watches *watches, struct xp_jit_watch *watch, uint64_t ended_ns)
{
	if (!watch || watch->ended)
		return;
	if (watches->provenance)
		look_back(watches, watch, ended_ns);
	else
		look_last(watches, watch, ended_ns);
	watches->maps -= watch->has_map;
	if (watch->live_files)
		xp_io_job_free(&watch->live_files->job);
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
			   const struct xp_ancestry *ancestry,
			   const struct xp_mapping_record *mapping)
{
	if (watch->ended)
		return;
	if (watches->provenance && watch->dump_fd < 0) {
		watch->dump_fd = xp_jit_files_open_dump(watches->provenance, mapping);
	} else if (!watches->provenance) {
		g_free(watch->announced);
		watch->announced = xp_dump_mapping_new(ancestry, mapping);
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
