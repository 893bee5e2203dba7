/* Each takes its own name as argv[0], and returns the exit status. */
#ifndef XP_REPORT_ARCHIVE_COMMANDS_H
#define XP_REPORT_ARCHIVE_COMMANDS_H

int xp_archive_main(int argc, char **argv);

#endif
