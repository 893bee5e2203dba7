/* Any JIT compiler: names from its perf map or jitdump, and rules from its instructions. */

#include "daemon/stack/runtime/jit/compiler.h"
#include "daemon/stack/runtime/jit/dotnet.h"
#include "daemon/stack/runtime/jit/names.h"
#include "daemon/stack/runtime/jit/rules.h"
#include "libbase/clock.h"

struct jit {
	struct xp_jit_compilers compilers;
	uint64_t polled_ns;
	GAsyncQueue *flushed;	    /* the queue's updates, an array for each flush */
	struct xp_jit_names *names; /* the writing thread's */
};

static void *open_jit(struct xp_system *system)
{
	struct jit jit = { { system, .by_pid = g_hash_table_new(NULL, NULL) },
			   .flushed = g_async_queue_new_full((GDestroyNotify)g_array_unref),
			   .names = xp_jit_names_new() };

	return g_memdup2(&jit, sizeof(jit));
}

static void close_jit(void *state)
{
	struct jit *jit = state;

	g_clear_pointer(&jit->compilers.queue.updates, g_array_unref);
	g_hash_table_unref(jit->compilers.by_pid);
	g_async_queue_unref(jit->flushed);
	xp_jit_names_free(jit->names);
	g_free(jit);
}

/* Names hold for one process, so all its generated code gets an image of its own. */
static void attach(void *state, void **slot, struct xp_mapped *mapped)
{
	struct xp_jit_compilers *compilers = &((struct jit *)state)->compilers;
	const struct xp_system *system = compilers->system;
	bool is_dotnet = mapped->image && xp_is_dotnet_assembly(mapped->image);
	struct xp_image *image;

	if (mapped->image ? !mapped->image->generated && !is_dotnet :
			    !xp_is_jitdump(mapped->record->path))
		return;
	if (!*slot)
		*slot = xp_jit_compiler_new(compilers, mapped->process);
	image = xp_jit_compiler_follow(*slot, &mapped->ancestry, mapped->record);
	/* Where there are no names, the file's says more than none. */
	if (is_dotnet && !image->is_announced)
		return;
	if (system->reads_generated_code)
		xp_jit_rules_add(image, system->processes, mapped->process, is_dotnet);
	if (mapped->image)
		mapped->image = image;
}

static void *fork_child(void *compiler, const struct xp_process *child)
{
	return xp_jit_compiler_fork(compiler, child);
}

static void detach(void *compiler, uint64_t ended_ns, bool for_good)
{
	xp_jit_compiler_end(compiler, ended_ns);
	if (for_good)
		xp_jit_compiler_put(compiler);
}

static bool poll_all(void *state, uint64_t rest_ns)
{
	struct jit *jit = state;
	const struct xp_jit_queue *queue = &jit->compilers.queue;

	if (queue->open.length && xp_now_ns() >= jit->polled_ns + rest_ns) {
		for (GList *item = queue->open.head; item; item = item->next)
			((struct xp_jit_files *)item->data)->poll(item->data);
		jit->polled_ns = xp_now_ns();
	}
	return queue->maps;
}

static void flush(void *state)
{
	struct jit *jit = state;
	GArray *updates = g_steal_pointer(&jit->compilers.queue.updates);

	jit->compilers.queue.copied = 0;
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
	.is_announcement = xp_is_jitdump,
	.attach = attach,
	.fork = fork_child,
	.detach = detach,
	.poll = poll_all,
	.flush = flush,
	.number_image = number_image,
	.name = name,
};
