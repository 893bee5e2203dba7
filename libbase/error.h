/* How a library tells its caller what went wrong. */
#ifndef XP_BASE_ERROR_H
#define XP_BASE_ERROR_H

#include <errno.h>

#define XP_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* libevents' public header has it too, and must stand alone. */
#ifndef XP_ERROR_DEFINED
#define XP_ERROR_DEFINED
struct xp_error {
	char message[1024];
};
#endif

/* Stores "MESSAGE: strerror(-code)" and returns code, which is -errno. err may be NULL. */
int xp_fail(struct xp_error *err, int code, const char *format, ...) XP_PRINTF(3);

/* As xp_fail(), for a message that already names the cause. */
int xp_refuse(struct xp_error *err, int code, const char *format, ...) XP_PRINTF(3);

#endif
