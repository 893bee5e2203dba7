#include <string.h>

#include "libbase/command.h"
#include "report/cmd/commands.h"
#include "report/cmd/report_command.h"
#include "report/fleet/download.h"
#include "report/views/xml.h"

int main(int argc, char **argv)
{
	xp_fleet_reader = xp_download;
	if (argc > 1 && !strcmp(argv[1], "push"))
		return xp_command_finish(xp_push_main(argc - 1, argv + 1));
	if (argc > 1 && !strcmp(argv[1], "report"))
		return xp_command_finish(xp_report_with_xml(argc - 1, argv + 1, xp_xml_print));
	if (argc > 1 && !strcmp(argv[1], "diff"))
		return xp_command_finish(xp_diff_main(argc - 1, argv + 1));
	if (argc > 1 && !strcmp(argv[1], "export"))
		return xp_command_finish(xp_export_main(argc - 1, argv + 1));
	xp_say("xprof-fleet is started by 'xprof push', and by readers with --clickhouse");
	return XP_EXIT_USAGE;
}
