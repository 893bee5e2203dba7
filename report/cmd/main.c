#include <string.h>

#include "libbase/command.h"
#include "libbase/heap.h"
#include "report/cmd/commands.h"

int main(int argc, char **argv)
{
	xp_heap_prepare();
	if (argc > 1 && !strcmp(argv[1], "report"))
		return xp_command_finish(xp_report_main(argc - 1, argv + 1));
	if (argc > 1 && !strcmp(argv[1], "diff"))
		return xp_command_finish(xp_diff_main(argc - 1, argv + 1));
	xp_say("xprof-report is started by 'xprof report' and 'xprof diff'");
	return XP_EXIT_USAGE;
}
