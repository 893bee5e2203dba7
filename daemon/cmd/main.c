#include <sys/prctl.h>

#include "daemon/cmd/commands.h"
#include "libbase/command.h"

static const struct xp_command commands[] = {
	{ "record", xp_record_main },
	{ "import", xp_import_main },
	{ "start", xp_start_main },
	{ "doctor", xp_doctor_main },
	{ 0 },
};

int main(int argc, char **argv)
{
	/* The name that the user started, for ps and killall. */
	prctl(PR_SET_NAME, "xprof");
	return xp_command_dispatch(commands, argc, argv);
}
