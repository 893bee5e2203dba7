/* Preloaded, makes the kernel refuse what Linux 5.4 did not have. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

enum {
	FORMAT_LOST = 1 << 4
};

long syscall(long number, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	const struct perf_event_attr *attr;
	void *arg[6];
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(args, void *);
	va_end(args);
	attr = arg[0];
	if (number == SYS_clone3 || (number == SYS_perf_event_open &&
				     (attr->build_id || (attr->read_format & FORMAT_LOST)))) {
		errno = EINVAL;
		return -1;
	}
	return real(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}
