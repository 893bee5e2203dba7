#include "report/browse/loop.h"

#include "libbase/clock.h"
#include "report/browse/keyboard.h"
#include "report/browse/picture.h"

/* Until the first samples come. */
#define EAGER_NS (250 * XP_MS)

/* Returns when the next load is due. */
static uint64_t load_again(struct xp_browser *browser)
{
	const struct xp_subject_side *side = browser->subject.sides;
	uint64_t start = xp_now_ns(), interval_ns = browser->interval_ns;

	browser->subject.outdated = true;
	xp_browser_prepare(browser);
	if (!side->profile || !side->profile->stacks->len)
		interval_ns = MIN(interval_ns, EAGER_NS);
	/* On a large machine, reading must not become the hottest thing there. */
	return start + MAX(interval_ns, 4 * (xp_now_ns() - start));
}

int xp_browser_run(struct xp_browser *browser, struct xp_error *err)
{
	int result = xp_screen_open(err), key = XP_PRESS_REDRAW;
	uint64_t due_ns = 0;

	if (result)
		return result;
	while (key != XP_PRESS_QUIT && !browser->quit &&
	       !(browser->has_ended && browser->has_ended(browser->subject.user))) {
		bool is_due = browser->interval_ns && !browser->paused && xp_now_ns() >= due_ns;

		if (is_due)
			due_ns = load_again(browser);
		if (is_due || key != XP_PRESS_NONE) {
			xp_browser_prepare(browser);
			xp_picture_draw(browser);
		}
		key = xp_screen_read();
		if (key < XP_PRESS_NONE || key > XP_PRESS_QUIT)
			xp_keyboard_press(browser, key);
	}
	xp_screen_close();
	return 0;
}
