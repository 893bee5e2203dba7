#include <string.h>

#include "commands/control/commands.h"
#include "libbase/command.h"

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "stop"))
		return xp_command_finish(xp_stop_main(argc - 1, argv + 1));
	if (argc > 1 && !strcmp(argv[1], "status"))
		return xp_command_finish(xp_status_main(argc - 1, argv + 1));
	if (argc > 1 && !strcmp(argv[1], "session"))
		return xp_command_finish(xp_session_main(argc - 1, argv + 1));
	xp_say("xprof-control is started by 'xprof stop', 'xprof status' and 'xprof session'");
	return XP_EXIT_USAGE;
}
