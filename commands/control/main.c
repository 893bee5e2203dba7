#include "commands/control/commands.h"
#include "libbase/command.h"

int main(int argc, char **argv)
{
	static const struct xp_command commands[] = { { "stop", xp_stop_main },
						      { "status", xp_status_main },
						      { "session", xp_session_main },
						      { 0 } };

	return xp_command_dispatch(commands, argc, argv);
}
