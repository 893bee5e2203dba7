#include <string.h>

#include "libbase/command.h"
#include "libbase/heap.h"
#include "report/cmd/commands.h"
#include "report/cmd/report_command.h"
#include "report/views/xml.h"

int main(int argc, char **argv)
{
	xp_heap_prepare();
	if (argc > 1 && !strcmp(argv[1], "export"))
		return xp_command_finish(xp_export_main(argc - 1, argv + 1));
	if (argc > 1 && !strcmp(argv[1], "report"))
		return xp_command_finish(xp_report_with_xml(argc - 1, argv + 1, xp_xml_print));
	xp_say("xprof-export is started by 'xprof export' and 'xprof report --format xml'");
	return XP_EXIT_USAGE;
}
