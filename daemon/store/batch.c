#include "daemon/store/batch.h"

struct xp_batch *xp_batch_new(void)
{
	struct xp_batch *batch = g_new0(struct xp_batch, 1);

	batch->contexts = g_array_new(FALSE, FALSE, sizeof(struct xp_context_info));
	batch->rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	batch->caveats = g_ptr_array_new_with_free_func(g_free);
	xp_tree_part_init(&batch->tree);
	batch->strings = g_string_chunk_new(1 << 10);
	return batch;
}

void xp_batch_free(struct xp_batch *batch)
{
	if (!batch)
		return;
	g_clear_pointer(&batch->events, g_array_unref);
	g_array_unref(batch->contexts);
	g_array_unref(batch->rows);
	g_ptr_array_unref(batch->caveats);
	xp_tree_part_clear(&batch->tree);
	g_string_chunk_free(batch->strings);
	g_free(batch);
}
