/* Counts and samples the work of known_work.h, on each kind of core, and judges the answers. */
#ifndef XP_DAEMON_CMD_SELF_TEST_H
#define XP_DAEMON_CMD_SELF_TEST_H

#include <stdbool.h>

/* The verdict is "ok", "FAILED" or "skipped". */
typedef void xp_self_test_line(const char *verdict, const char *event, const char *text);

/* Returns whether some check passed and none failed. Changes the thread's affinity meanwhile. */
bool xp_self_test(xp_self_test_line *print);

#endif
