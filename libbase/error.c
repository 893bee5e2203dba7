#include "libbase/error.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

int xp_refuse(struct xp_error *err, int code, const char *format, ...)
{
	va_list args;

	if (!err)
		return code;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	return code;
}

int xp_fail(struct xp_error *err, int code, const char *format, ...)
{
	g_autofree char *what = NULL;
	va_list args;

	va_start(args, format);
	what = g_strdup_vprintf(format, args);
	va_end(args);
	return xp_refuse(err, code, "%s: %s", what, g_strerror(-code));
}
