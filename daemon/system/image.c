#include "daemon/system/image.h"

#include <string.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libbinary/binary.h"

struct xp_image *xp_image_new(enum xp_image_kind kind, const char *path)
{
	static _Atomic uint64_t last_serial;
	struct xp_image *image = g_new(struct xp_image, 1);

	*image = (struct xp_image){ .references = 1,
				    .kind = kind,
				    .serial = ++last_serial,
				    .path = g_ref_string_new(path),
				    .build_id = g_strdup(""),
				    .fd = -1,
				    .intact_ns = UINT64_MAX };
	return image;
}

struct xp_image *xp_image_placeholder(const char *path, const char *problem)
{
	struct xp_image *image = xp_image_new(XP_IMAGE_UNMAPPED, path);

	image->problem = g_strdup(problem);
	return image;
}

struct xp_image *xp_image_anonymous(const char *name)
{
	struct xp_image *image = xp_image_new(XP_IMAGE_ANONYMOUS, name);

	image->problem = g_strdup("no file holds this code");
	image->generated = g_str_has_prefix(name, "[anon") || !strcmp(name, "[heap]");
	return image;
}

void xp_image_set_file(struct xp_image *image, int fd, const struct stat *status)
{
	g_autoptr(xp_binary_t) binary = xp_binary_new(fd, ELF_C_READ);

	image->status = *status;
	if (!binary) {
		image->problem = g_strdup("it is not an ELF file");
		close(fd);
		return;
	}
	g_free(image->build_id);
	image->build_id = g_strdup(binary->build_id);
	image->machine = binary->header.e_machine;
	image->loads = g_array_ref(binary->loads);
	image->fd = fd;
	image->intact_ns = 0;
}

void xp_image_settle(struct xp_image *image, struct xp_image *found, char *problem)
{
	image->problem = found ? g_steal_pointer(&found->problem) : problem;
	if (found) {
		g_free(image->build_id);
		image->build_id = g_steal_pointer(&found->build_id);
		image->fd = found->fd;
		found->fd = -1;
		image->status = found->status;
		memcpy(image->tids, found->tids, sizeof(image->tids));
		image->machine = found->machine;
		image->loads = g_steal_pointer(&found->loads);
		image->intact_ns = found->intact_ns;
	}
	/* Publishes those to the writing thread. */
	atomic_store(&image->searching, false);
}

struct rereading {
	struct xp_io_job job;
	struct xp_image *image;
	bool same;
};

static void reread_build_id(void *job)
{
	struct rereading *rereading = job;
	g_autoptr(xp_binary_t) binary = xp_binary_new(rereading->image->fd, ELF_C_READ);

	rereading->same = binary && !strcmp(binary->build_id, rereading->image->build_id);
}

static void end_rereading(void *job)
{
	xp_image_put(((struct rereading *)job)->image);
}

static bool has_same_content(struct xp_image *image, const struct stat *status)
{
	struct rereading *rereading;
	bool same;

	if (status->st_size != image->status.st_size)
		return false;
	if (xp_timespec_ns(status->st_mtim) == xp_timespec_ns(image->status.st_mtim))
		return true;
	if (!*image->build_id)
		return false;
	rereading = g_new(struct rereading, 1);
	*rereading = (struct rereading){ .job = { .work = reread_build_id, .clear = end_rereading },
					 .image = xp_image_get(image) };
	same = xp_io_job_run(&rereading->job) && rereading->same;
	xp_io_job_free(&rereading->job);
	return same;
}

bool xp_image_has_changed(struct xp_image *image)
{
	struct stat status;

	if (!image->has_changed && !xp_io_known_status(image->fd, &status))
		image->has_changed = !has_same_content(image, &status);
	return image->has_changed;
}

/* Writing to a library changes the code of every process that has it mapped. */
struct xp_image *xp_image_as_of(struct xp_image *image, uint64_t time_ns)
{
	uint64_t now_ns = xp_now_ns(), age_ns;
	struct stat status;

	if (image->overwritten)
		return image->overwritten;
	if (xp_io_known_status(image->fd, &status) || has_same_content(image, &status)) {
		image->intact_ns = now_ns;
		return image;
	}
	age_ns = xp_clock_ns(CLOCK_REALTIME) - xp_timespec_ns(status.st_ctim);
	image->intact_ns = MAX(image->intact_ns, now_ns - MIN(age_ns, now_ns));
	image->overwritten = xp_image_new(XP_IMAGE_FILE, image->path);
	image->overwritten->problem = g_strdup("it was written to while it was mapped");
	return time_ns > image->intact_ns ? image->overwritten : image;
}

const char *xp_image_load_id(struct xp_image *image)
{
	if (!image->load)
		image->load = g_uuid_string_random();
	return image->load;
}

struct xp_image *xp_image_get(struct xp_image *image)
{
	g_atomic_int_inc(&image->references);
	return image;
}

void xp_image_put(struct xp_image *image)
{
	if (!image || !g_atomic_int_dec_and_test(&image->references))
		return;
	xp_image_put(image->overwritten);
	xp_image_put(image->origin.parent);
	if (image->code)
		image->free_code(image->code);
	xp_io_job_free(image->examination);
	xp_function_table_free(image->functions);
	xp_io_close(&image->fd);
	g_ref_string_release(image->path);
	g_clear_pointer(&image->loads, g_array_unref);
	g_free(image->build_id);
	g_free(image->problem);
	g_free(image->identity);
	g_free(image->load);
	g_free(image->kallsyms);
	g_free((char *)image->symbol.name);
	g_free(image);
}
