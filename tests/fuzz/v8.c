/*
 * The input is a word that picks the version, FAKE_V8_FRAMES of struct fake_v8_frame, and then the
 * heap. It is accepted if every frame has a name.
 */
#include "libbase/clock.h"
#include "libbase/cursor.h"
#include "tests/fuzz/fake_v8.h"
#include "tests/fuzz/target.h"

bool fuzz_v8(const uint8_t *data, size_t size)
{
	struct xp_cursor cur = xp_cursor_over(data, size);
	const struct xp_v8_layout *layout = &fake_v8_layouts[xp_cursor_u64(&cur) % 2];
	struct fake_v8_frame frames[FAKE_V8_FRAMES];
	const void *bytes = xp_cursor_take(&cur, sizeof(frames));
	bool is_named = false;
	struct fake_vm fake;

	if (!bytes)
		return false;
	memcpy(frames, bytes, sizeof(frames));
	fake_vm_open(&fake, &xp_runtime_v8, &layout->base);
	fake_vm_write(&fake, FAKE_V8_HEAP, cur.at, xp_cursor_left(&cur));
	/* A read beyond the end would count as the end of the process. */
	fake_vm_write(&fake, FAKE_V8_HEAP + size + (1 << 20), "", 1);
	/* The second sample meets what the first has left. */
	for (int i = 0; i < 2; i++) {
		g_autofree char *names = fake_v8_sample(&fake, frames, xp_now_ns());

		is_named = *names && !strchr(names, '?');
	}
	fake_vm_close(&fake);
	return is_named;
}
