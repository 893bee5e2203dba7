#include "report/symbols/binary/servers.h"

#include "config.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

#define URLS "DEBUGINFOD_URLS"

bool xp_servers_are_set(const struct xp_lookup *lookup)
{
	const char *urls = g_getenv(URLS);

	return lookup->network && urls && urls[strspn(urls, " ")];
}

static void G_GNUC_PRINTF(3, 4)
	tell(const struct xp_lookup *lookup, bool passing, const char *format, ...)
{
	g_autofree char *message = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	if (lookup->say)
		lookup->say(message, passing);
}

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H

#include <elfutils/debuginfod.h>

#include "libbase/clock.h"
#include "libbase/library.h"
#include "libbase/text.h"

#define DEFAULT_TIMEOUT_S "10"
#define PROGRESS_NS (200 * XP_MS)

static struct {
	debuginfod_client *client;
	int fault; /* with which they failed to answer */

	/* Of the fetch in hand. */
	const struct xp_lookup *lookup;
	const char *name;
	uint64_t told_ns;
	long bytes;
} servers;

static int on_progress(debuginfod_client *client, long done, long total)
{
	/* It is also called while the library cleans its cache. */
	servers.bytes = XP_CALL(debuginfod_get_url)(client) ? done : 0;
	if (xp_now_ns() < servers.told_ns + PROGRESS_NS)
		return 0;
	servers.told_ns = xp_now_ns();
	tell(servers.lookup, true, "fetching %s from debuginfod: %s%s%s", servers.name,
	     xp_text_size((uint64_t)servers.bytes).text, total > 0 && servers.bytes ? " of " : "",
	     total > 0 && servers.bytes ? xp_text_size((uint64_t)total).text : "");
	return 0;
}

static void start(const struct xp_lookup *lookup)
{
	/* The library's own is 90 s, and holds for each of three tries. */
	g_setenv("DEBUGINFOD_TIMEOUT", DEFAULT_TIMEOUT_S, FALSE);
	g_setenv("DEBUGINFOD_RETRY_LIMIT", "0", FALSE);
	if (!xp_library_load("libdebuginfod.so.1", NULL))
		servers.client = XP_CALL(debuginfod_begin)();
	if (servers.client) {
		XP_CALL(debuginfod_set_progressfn)(servers.client, on_progress);
		return;
	}
	servers.fault = -ENOSYS;
	tell(lookup, false, URLS " is set, but libdebuginfod is not installed");
}

static int ask(enum xp_fetch what, const unsigned char *build_id, const char *name)
{
	if (what == XP_FETCH_SOURCE)
		return XP_CALL(debuginfod_find_source)(servers.client, build_id, 0, name, NULL);
	if (what == XP_FETCH_BINARY)
		return XP_CALL(debuginfod_find_executable)(servers.client, build_id, 0, NULL);
	return XP_CALL(debuginfod_find_debuginfo)(servers.client, build_id, 0, NULL);
}

int xp_servers_fetch(const struct xp_lookup *lookup, enum xp_fetch what, const char *build_id,
		     const char *name)
{
	static const char *const kinds[] = { "", "the debug file of ", "" };
	g_autofree char *label = g_strconcat(kinds[what], name, NULL);
	g_autofree char *urls = g_strdup(g_getenv(URLS));
	int fd;

	if (!servers.client && !servers.fault)
		start(lookup);
	if (!servers.client)
		return servers.fault;
	servers.lookup = lookup;
	servers.name = label;
	servers.told_ns = xp_now_ns();
	servers.bytes = 0;
	/* With a list of no servers, the library still looks in its cache. */
	if (servers.fault)
		g_setenv(URLS, " ", TRUE);
	fd = ask(what, (const unsigned char *)build_id, name);
	g_setenv(URLS, urls, TRUE);

	tell(lookup, true, "%s", "");
	if (fd >= 0 && servers.bytes)
		tell(lookup, false, "fetched %s from debuginfod", label);
	if (fd < 0 && fd != -ENOENT && !servers.fault) {
		servers.fault = fd == -ETIME ? -ETIMEDOUT : fd;
		tell(lookup, false, "debuginfod (" URLS ") has failed, and is asked no more: %s",
		     g_strerror(-servers.fault));
	}
	return fd < 0 && servers.fault ? servers.fault : fd;
}

#else

int xp_servers_fetch(const struct xp_lookup *lookup, enum xp_fetch what G_GNUC_UNUSED,
		     const char *build_id G_GNUC_UNUSED, const char *name G_GNUC_UNUSED)
{
	static bool told;

	if (!told)
		tell(lookup, false, URLS " is set, but xprof was built without libdebuginfod");
	told = true;
	return -ENOSYS;
}

#endif
