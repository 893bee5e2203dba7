#include "libbase/command.h"
#include "report/browse/screen.h"
#include "report/cmd/commands.h"
#include "report/cmd/memory_limit.h"

int main(int argc, char **argv)
{
	static const struct xp_command commands[] = { { "browse", xp_browse_main },
						      { "top", xp_top_main },
						      { 0 } };

	xp_memory_limit_enforce(xp_memory_limit(""), xp_screen_abandon);
	return xp_command_dispatch(commands, argc, argv);
}
