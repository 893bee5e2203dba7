/* `xprof report` for xprof-export, which has libxml2 so that xprof-report starts without it. */
#ifndef XP_REPORT_CMD_REPORT_COMMAND_H
#define XP_REPORT_CMD_REPORT_COMMAND_H

#include "report/views/document.h"

/* As xp_report_main(). */
int xp_report_with_xml(int argc, char **argv, xp_document_printer *print_xml);

#endif
