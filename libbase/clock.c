#include "libbase/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t xp_clock_offset_ns;

/*
 * The heap's library calls this within malloc(), where a thread must not be cancelled, and where
 * the C library may be musl, which lacks glibc's name for strtoll().
 */
__attribute__((constructor)) void xp_clock_read_offset(void)
{
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
	char text[64] = "", *at = text + strlen("monotonic");
	int64_t seconds;

	syscall(SYS_read, fd, text, sizeof(text) - 1);
	syscall(SYS_close, fd);
	seconds = (int64_t)strtod(at, &at);
	xp_clock_offset_ns = (uint64_t)seconds * XP_SECOND + (uint64_t)strtod(at, NULL);
}
