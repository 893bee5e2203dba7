#include "daemon/stack/runtime/jit/growth.h"

#include <unistd.h>

#include "libbase/io_job.h"

enum {
	MARK_BYTES = 1024
};

guint xp_jit_mark(int fd, uint64_t end, bool *mid_line)
{
	char bytes[MARK_BYTES];
	size_t size = MIN(end, sizeof(bytes));
	ssize_t got = pread(fd, bytes, size, (off_t)(end - size));
	g_autoptr(GBytes) block = g_bytes_new_static(bytes, (size_t)MAX(got, 0));

	if (mid_line)
		*mid_line = got > 0 && bytes[got - 1] != '\n';
	return g_bytes_hash(block);
}

void xp_jit_growth_clear(void *growth)
{
	struct xp_jit_growth *self = growth;

	g_clear_pointer(&self->image, xp_image_put);
	g_clear_pointer(&self->bytes, g_free);
	xp_io_close(&self->fd);
}
