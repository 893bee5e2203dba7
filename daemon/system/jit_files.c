#include "daemon/system/jit_files.h"

#include <unistd.h>

#include "libbase/io_job.h"

enum {
	CHECKSUM_BYTES = 1024
};

guint xp_jit_checksum(int fd, uint64_t end, bool *mid_line)
{
	char bytes[CHECKSUM_BYTES];
	size_t size = MIN(end, sizeof(bytes));
	ssize_t got = pread(fd, bytes, size, (off_t)(end - size));
	g_autoptr(GBytes) block = g_bytes_new_static(bytes, (size_t)MAX(got, 0));

	if (mid_line)
		*mid_line = got > 0 && bytes[got - 1] != '\n';
	return g_bytes_hash(block);
}

void xp_jit_update_clear(void *update)
{
	struct xp_jit_update *self = update;

	g_clear_pointer(&self->image, xp_image_put);
	g_clear_pointer(&self->bytes, g_free);
	xp_io_close(&self->fd);
}

void xp_jit_queue_add(const struct xp_jit_process *process, struct xp_jit_update update)
{
	struct xp_jit_queue *queue = process->queue;

	if (!queue->updates) {
		queue->updates = g_array_new(FALSE, FALSE, sizeof(update));
		g_array_set_clear_func(queue->updates, xp_jit_update_clear);
	}
	update.image = xp_image_get(process->image);
	update.image->is_announced |= update.from < update.size;
	queue->copied += update.bytes ? update.size - update.from : 0;
	g_array_append_val(queue->updates, update);
}
