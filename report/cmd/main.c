#include "config.h"
#include "libbase/command.h"
#include "libbase/heap.h"
#include "report/cmd/commands.h"
#include "report/cmd/memory_limit.h"

static const struct xp_command commands[] = {
	{ "report", xp_report_main },
	{ "diff", xp_diff_main },
	{ "export", xp_export_main },
#ifdef HAVE_FLEET
	{ "push", xp_push_main },
#endif
	{ 0 },
};

int main(int argc, char **argv)
{
	/* The others fill some memory once, and exit. */
	if (g_strcmp0(argv[1], "push"))
		xp_heap_prepare();
	xp_memory_limit_enforce(xp_memory_limit(""), NULL);
	return xp_command_dispatch(commands, argc, argv);
}
