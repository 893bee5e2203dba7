#include "daemon/request.h"

void xp_notice(const struct xp_request *request, const char *format, ...)
{
	g_autofree char *message = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	request->notice(message);
}
