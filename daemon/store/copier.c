#include "daemon/store/copier.h"

#include "libbase/clock.h"
#include "libbase/io_job.h"
#include "libbinary/binary.h"

/* A copy that takes longer goes on beside the next ones. */
#define PATIENCE_NS XP_SECOND

struct xp_copier {
	struct xp_cache *cache;
	struct xp_priority priority;
	GAsyncQueue *warnings;
	GThreadPool *thread;
	atomic_bool failed;
};

struct image_job {
	struct xp_io_job job;
	struct xp_image *image;
	struct xp_copier *copier;
};

static void clear_copier(void *data)
{
	const struct xp_copier *copier = data;

	xp_cache_unref(copier->cache);
	g_async_queue_unref(copier->warnings);
}

static void clear_job(void *data)
{
	const struct image_job *job = data;

	xp_image_put(job->image);
	g_atomic_rc_box_release_full(job->copier, clear_copier);
}

static void run(struct xp_copier *copier, struct xp_image *image, void (*work)(void *job))
{
	struct image_job *job = g_new(struct image_job, 1);

	*job = (struct image_job){ { .work = work, .clear = clear_job },
				   xp_image_get(image),
				   g_atomic_rc_box_acquire(copier) };
	xp_io_job_run(&job->job);
	xp_io_job_free(&job->job);
}

static void identify(void *job)
{
	struct xp_image *image = ((struct image_job *)job)->image;
	g_autoptr(xp_binary_t) binary = xp_binary_new(image->fd, ELF_C_READ);
	g_autofree char *identity = binary ? xp_binary_identity(binary) : NULL;

	image->identity =
		g_strdup(identity && xp_file_unchanged(image->fd, &image->status) ? identity : "");
}

static void copy(void *job)
{
	struct xp_copier *copier = ((struct image_job *)job)->copier;
	struct xp_image *image = ((struct image_job *)job)->image;
	struct xp_error err;

	if (xp_cache_add(copier->cache, image->identity, image->fd, &image->status, &err) &&
	    !atomic_exchange(&copier->failed, true))
		g_async_queue_push(
			copier->warnings,
			g_strdup_printf("no copy of %s was kept: %s; its samples have names "
					"only while the file stays as it is",
					image->path, err.message));
	image->copying = false;
}

/* The copier itself comes first, to set its thread up. */
static void serve(void *item, void *user)
{
	struct xp_copier *copier = user;

	if (item == copier) {
		xp_priority_restore(&copier->priority);
		xp_io_set_patience(PATIENCE_NS);
	} else {
		run(copier, item, copy);
		xp_image_put(item);
	}
}

struct xp_copier *xp_copier_new(struct xp_cache *cache, const struct xp_priority *priority,
				GAsyncQueue *warnings, GError **failure)
{
	struct xp_copier *copier = g_atomic_rc_box_new0(struct xp_copier);

	copier->cache = xp_cache_ref(cache);
	copier->priority = *priority;
	copier->warnings = g_async_queue_ref(warnings);
	copier->thread = g_thread_pool_new(serve, copier, 1, TRUE, failure);
	if (!*failure)
		g_thread_pool_push(copier->thread, copier, NULL);
	return copier;
}

const char *xp_copier_take(struct xp_copier *copier, struct xp_image *image)
{
	const char *identity;

	if (!image->identifying)
		run(copier, image, identify);
	image->identifying = true;
	identity = image->identity;
	if (identity && *identity && copier->cache && !atomic_exchange(&image->copying, true))
		g_thread_pool_push(copier->thread, xp_image_get(image), NULL);
	return identity;
}

void xp_copier_free(struct xp_copier *copier, uint64_t most_ns)
{
	if (!copier)
		return;
	if (copier->thread)
		g_thread_pool_free(copier->thread, FALSE, TRUE);
	xp_io_settle(most_ns);
	g_atomic_rc_box_release_full(copier, clear_copier);
}
