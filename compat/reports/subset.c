#include "compat/reports/subset.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/segment_filter.h"
#include "libsession/store.h"

#define PARTIAL ".archiving"

/* A segment has its own numbers, so its things are matched to the profile's by what they hold. */
struct chooser {
	GHashTable *chosen; /* the descriptions of the chosen threads, and of their samples */
	GPtrArray *events, *contexts, *images; /* those of the segment in hand, by id */
};

static char *describe_event(const struct xp_event_info *event)
{
	return g_strdup_printf("%s %" PRIu64, event->name, event->period);
}

static char *describe_context(const struct xp_context_info *context)
{
	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %s %s", context->pid,
			       context->tid, context->birth, context->command, context->program);
}

/* Generated code gets its images only as it is loaded. */
static char *describe_image(const struct xp_image_info *image)
{
	return g_strdup(image->kind == XP_IMAGE_ANONYMOUS ? "" : image->path);
}

static char *describe_samples(const char *event, const char *context, const char *image,
			      uint32_t cpu)
{
	return g_strdup_printf("%s\n%s\n%s\n%u", event, context, image, cpu);
}

static void note_chosen(const struct chooser *chooser, const struct xp_selection *selection)
{
	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);
		g_autofree char *event = describe_event(&XP_EVENT(selection, stack->event)->info);
		g_autofree char *image =
			describe_image(&XP_IMAGE_AT(selection, stack->place)->info);
		char *context = describe_context(XP_CONTEXT(selection, stack->context));

		g_hash_table_add(chooser->chosen,
				 describe_samples(event, context, image, stack->cpu));
		g_hash_table_add(chooser->chosen, context);
	}
}

static const char *put(GPtrArray *table, uint64_t id, char *description)
{
	g_ptr_array_set_size(table, (int)MAX(table->len, id + 1));
	g_free(table->pdata[id]);
	return table->pdata[id] = description;
}

static const char *get(const GPtrArray *table, uint32_t id)
{
	return id < table->len && table->pdata[id] ? table->pdata[id] : "?";
}

static bool keeps_entry(void *user, const struct xp_entry *entry)
{
	const struct chooser *chooser = user;

	if (entry->tag == XP_ENTRY_EVENT)
		put(chooser->events, entry->event.id, describe_event(&entry->event));
	if (entry->tag == XP_ENTRY_IMAGE)
		put(chooser->images, entry->image.id, describe_image(&entry->image));
	return entry->tag != XP_ENTRY_CONTEXT ||
	       g_hash_table_contains(chooser->chosen, put(chooser->contexts, entry->context.id,
							  describe_context(&entry->context)));
}

static bool keeps_row(void *user, const struct xp_row *row)
{
	const struct chooser *chooser = user;
	g_autofree char *description = describe_samples(
		get(chooser->events, row->event), get(chooser->contexts, row->context),
		get(chooser->images, row->leaf.image), row->cpu);

	return g_hash_table_contains(chooser->chosen, description);
}

static int copy_segments(struct chooser *chooser, const struct xp_session *session, int to_fd,
			 struct xp_error *err)
{
	const struct xp_segment_filter filter = { keeps_entry, keeps_row, chooser };
	int result = 0;

	for (guint i = 0; i < session->segments->len && !result; i++) {
		const char *path = session->segments->pdata[i];
		g_autofree char *name = g_path_get_basename(path);
		int fd = mkdirat(to_fd, name, 0700) ? -1 : xp_file_open_dir(to_fd, name);

		g_ptr_array_set_size(chooser->events, 0);
		g_ptr_array_set_size(chooser->contexts, 0);
		g_ptr_array_set_size(chooser->images, 0);
		result = fd < 0 ? xp_fail(err, -errno, "cannot copy %s", path) :
				  xp_segment_filter_copy(
					  path, session->live && i + 1 == session->segments->len,
					  &filter, fd, err);
	}
	return result;
}

static int copy_session(struct chooser *chooser, const struct xp_session *session, int dir_fd,
			const char *dir, struct xp_error *err)
{
	g_autofree char *name = g_path_get_basename(session->path);
	XP_AUTO_FD fd = -1;
	int result = xp_layout_sweep(dir_fd, dir, name, XP_SESSION, XP_CHECK, err);

	if (!result)
		result = xp_layout_sweep(dir_fd, dir, PARTIAL, XP_SESSION, XP_DELETE, err);
	if (result)
		return result;
	fd = mkdirat(dir_fd, PARTIAL, 0700) ? -1 : xp_file_open_dir(dir_fd, PARTIAL);
	result = fd < 0 ? xp_fail(err, -errno, "cannot write in %s", dir) :
			  copy_segments(chooser, session, fd, err);
	if (!result)
		result = xp_layout_sweep(dir_fd, dir, name, XP_SESSION, XP_DELETE, err);
	if (!result && renameat(dir_fd, PARTIAL, dir_fd, name))
		result = xp_fail(err, -errno, "cannot write %s/%s", dir, name);
	if (result)
		xp_layout_sweep(dir_fd, dir, PARTIAL, XP_SESSION, XP_DELETE, NULL);
	return result;
}

int xp_op_subset_write(const struct xp_op_samples *samples, const char *dir, struct xp_error *err)
{
	g_autoptr(GHashTable) chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) contexts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(g_free);
	struct chooser chooser = { chosen, events, contexts, images };
	struct xp_store *store = NULL;
	int result = xp_store_open(dir, true, &store, err);

	note_chosen(&chooser, samples->selection);
	for (guint i = 0; samples->sessions[i] && !result; i++) {
		__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };

		result = xp_session_find(samples->base, samples->located[i], &session, err);
		if (!result)
			result = copy_session(&chooser, &session, xp_store_fd(store), dir, err);
	}
	xp_store_close(store);
	return result;
}
