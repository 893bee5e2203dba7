/* Any JIT compiler: names from its perf map or jitdump, and rules from its instructions. */

#include "daemon/stack/runtime/jit/names.h"
#include "daemon/stack/runtime/jit/rules.h"
#include "libbase/clock.h"

struct jit {
	struct xp_system *system;
	struct xp_jit_queue queue;
	uint64_t polled_ns;
	GAsyncQueue *flushed;	    /* the queue's updates, an array for each flush */
	struct xp_jit_names *names; /* the writing thread's */
};

struct attached {
	struct xp_jit_process process; /* owns its image */
	struct xp_jit_files *files;    /* NULL once the process has ended */
	GList link;		       /* of those, in the queue's `open` */
};

static void *open_jit(struct xp_system *system)
{
	struct jit jit = { system, .flushed = g_async_queue_new_full((GDestroyNotify)g_array_unref),
			   .names = xp_jit_names_new() };

	return g_memdup2(&jit, sizeof(jit));
}

static void close_jit(void *state)
{
	struct jit *jit = state;

	g_clear_pointer(&jit->queue.updates, g_array_unref);
	g_async_queue_unref(jit->flushed);
	xp_jit_names_free(jit->names);
	g_free(jit);
}

static bool is_dump(const char *path)
{
	const char *base = strrchr(path, '/');

	return base && g_str_has_prefix(base, "/jit-") &&
	       (g_str_has_suffix(base, ".dump") || g_str_has_suffix(base, ".dump" XP_DELETED));
}

static struct attached *follow(struct jit *jit, const struct xp_process *process, uint32_t tid)
{
	struct attached *attached = g_new(struct attached, 1);
	struct xp_image *image = xp_image_anonymous("[anon]");

	if (jit->system->processes)
		xp_jit_rules_add(image, jit->system->processes, process);
	attached->process = (struct xp_jit_process){ process->pid, tid, process->began_ns, image,
						     &jit->queue };
	attached->files = jit->system->open_jit_files(jit->system, &attached->process);
	attached->link = (GList){ .data = attached->files };
	g_queue_push_tail_link(&jit->queue.open, &attached->link);
	return attached;
}

/* Names hold for one process, so all its generated code gets an image of its own. */
static void attach(void *state, void **slot, struct xp_mapped *mapped)
{
	struct attached *attached = *slot;

	if (mapped->image ? !mapped->image->generated : !is_dump(mapped->record->path))
		return;
	if (!attached)
		*slot = attached = follow(state, mapped->process, mapped->ancestry.tid);
	if (mapped->image)
		mapped->image = attached->process.image;
	else if (attached->files)
		attached->files->add_dump(attached->files, &mapped->ancestry, mapped->record);
}

static void detach(void *data, uint64_t ended_ns, bool for_good)
{
	struct attached *attached = data;
	struct xp_jit_files *files = g_steal_pointer(&attached->files);

	if (files) {
		g_queue_unlink(&attached->process.queue->open, &attached->link);
		files->close(files, ended_ns);
	}
	if (!for_good)
		return;
	xp_jit_queue_add(&attached->process, (struct xp_jit_update){ .fd = -1, .ended = true });
	xp_image_put(attached->process.image);
	g_free(attached);
}

static bool poll_all(void *state, uint64_t rest_ns)
{
	struct jit *jit = state;

	if (jit->queue.open.length && xp_now_ns() >= jit->polled_ns + rest_ns) {
		for (GList *item = jit->queue.open.head; item; item = item->next)
			((struct xp_jit_files *)item->data)->poll(item->data);
		jit->polled_ns = xp_now_ns();
	}
	return jit->queue.maps;
}

static void flush(void *state)
{
	struct jit *jit = state;
	GArray *updates = g_steal_pointer(&jit->queue.updates);

	jit->queue.copied = 0;
	g_async_queue_push(jit->flushed, updates ? updates : g_array_new(FALSE, FALSE, 1));
}

static void number_image(void *state, uint32_t id, struct xp_image *image)
{
	if (image->generated)
		xp_jit_names_add_image(((struct jit *)state)->names, id, image);
}

static void name(void *state, const struct xp_name_request *request)
{
	struct jit *jit = state;
	g_autoptr(GArray) updates = g_async_queue_pop(jit->flushed);

	xp_jit_names_save(jit->names, updates, request);
}

const struct xp_runtime xp_runtime_jit = {
	.open = open_jit,
	.close = close_jit,
	.is_announcement = is_dump,
	.attach = attach,
	.detach = detach,
	.poll = poll_all,
	.flush = flush,
	.number_image = number_image,
	.name = name,
};
