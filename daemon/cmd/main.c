#include <string.h>
#include <sys/prctl.h>

#include "daemon/cmd/commands.h"
#include "libbase/command.h"
#include "libbase/heap.h"

int main(int argc, char **argv)
{
	/* The name that the user started, for ps and killall. */
	prctl(PR_SET_NAME, "xprof");
	if (argc > 1 && !strcmp(argv[1], "record"))
		return xp_record_main(argc - 1, argv + 1);
	if (argc > 1 && !strcmp(argv[1], "import")) {
		xp_heap_prepare();
		return xp_command_finish(xp_import_main(argc - 1, argv + 1));
	}
	if (argc > 1 && !strcmp(argv[1], "start"))
		return xp_start_main(argc - 1, argv + 1);
	if (argc > 1 && !strcmp(argv[1], "doctor"))
		return xp_command_finish(xp_doctor_main(argc - 1, argv + 1));
	xp_say("xprofd is started by 'xprof record', 'xprof import', 'xprof start' and 'xprof doctor'");
	return XP_EXIT_USAGE;
}
