#include <string.h>

#include "config.h"
#include "libbase/command.h"
#include "libbase/heap.h"
#include "report/cmd/commands.h"
#include "report/cmd/memory_limit.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	bool is_brief; /* it fills some memory once, and exits */
} commands[] = {
	{ "report", xp_report_main, true },
	{ "diff", xp_diff_main, true },
	{ "export", xp_export_main, true },
#ifdef HAVE_FLEET
	{ "push", xp_push_main, false },
#endif
	{ 0 },
};

int main(int argc, char **argv)
{
	for (const struct command *command = commands; argc > 1 && command->name; command++) {
		if (strcmp(argv[1], command->name) != 0)
			continue;
		if (command->is_brief)
			xp_heap_prepare();
		xp_memory_limit_enforce(xp_memory_limit(""), NULL);
		return xp_command_finish(command->run(argc - 1, argv + 1));
	}
	xp_say("xprof-report is started by 'xprof report', 'diff', 'export' and, unless it was built without, 'push'");
	return XP_EXIT_USAGE;
}
