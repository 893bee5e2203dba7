/* The readers' commands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef XP_REPORT_CMD_COMMANDS_H
#define XP_REPORT_CMD_COMMANDS_H

int xp_report_main(int argc, char **argv);
int xp_browse_main(int argc, char **argv);
int xp_top_main(int argc, char **argv);
int xp_diff_main(int argc, char **argv);
int xp_export_main(int argc, char **argv);
int xp_push_main(int argc, char **argv);
int xp_archive_main(int argc, char **argv);

#endif
