#include "libbase/error.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

int xp_fail(struct xp_error *err, int code, const char *format, ...)
{
	va_list args;

	if (!err)
		return code;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	g_strlcat(err->message, ": ", sizeof(err->message));
	g_strlcat(err->message, g_strerror(-code), sizeof(err->message));
	return code;
}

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
