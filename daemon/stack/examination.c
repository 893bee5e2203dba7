#include "daemon/stack/examination.h"

#include <fcntl.h>

#include "libbase/file.h"

/* No runtime is smaller, and most libraries are. */
enum {
	LEAST_BYTES = 128 << 10
};

static void examine(void *job)
{
	struct xp_examination *examination = job;
	XP_AUTO_FD fd = examination->fd;
	g_autoptr(xp_binary_t) binary = xp_binary_new(fd, ELF_C_READ);
	struct xp_exports exports;

	examination->fd = -1;
	for (const struct xp_runtime *const *one = examination->runtimes; binary && *one; one++)
		examination->is_detected |= (*one)->detect && (*one)->detect(binary);
	if (!binary || !xp_exports_open(&exports, binary))
		return;
	for (size_t i = 0; examination->runtimes[i] && !examination->facts; i++) {
		examination->runtime = i;
		if (examination->runtimes[i]->examine)
			examination->facts = examination->runtimes[i]->examine(&exports);
	}
	if (examination->facts)
		examination->loads = g_array_copy(binary->loads);
}

static void clear(void *job)
{
	struct xp_examination *examination = job;

	xp_io_close(&examination->fd);
	g_free(examination->facts);
	g_clear_pointer(&examination->loads, g_array_unref);
}

const struct xp_examination *xp_examine(struct xp_image *image,
					const struct xp_runtime *const *runtimes)
{
	static const struct xp_examination of_ordinary;
	struct xp_examination *examination = (struct xp_examination *)image->examination;

	if (image->searching)
		return NULL;
	if (image->fd < 0 || image->status.st_size < LEAST_BYTES)
		return &of_ordinary;
	if (!examination) {
		/* The job may outlast the image. */
		examination = g_new(struct xp_examination, 1);
		*examination =
			(struct xp_examination){ { .work = examine, .clear = clear },
						 runtimes,
						 .fd = fcntl(image->fd, F_DUPFD_CLOEXEC, 0) };
		image->examination = &examination->job;
		xp_io_job_run(&examination->job);
	}
	if (!xp_io_job_is_done(&examination->job))
		return NULL;
	if (examination->facts)
		image->runtime = examination->facts->name;
	return examination;
}

bool xp_examination_bias(const struct xp_examination *examination, const struct xp_mapping *mapping,
			 uint64_t *bias)
{
	uint64_t first = xp_mapping_offset(mapping, mapping->start);
	uint64_t end = xp_mapping_offset(mapping, mapping->end);

	for (guint i = 0; i < examination->loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(examination->loads, GElf_Phdr, i);

		if ((load->p_flags & PF_X) && load->p_offset < end &&
		    load->p_offset + load->p_filesz > first) {
			*bias = mapping->bias + load->p_offset - load->p_vaddr;
			return true;
		}
	}
	return false;
}
