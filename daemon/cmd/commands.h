/* The commands of xprofd. Each takes its own name as argv[0], and returns the exit status. */
#ifndef XP_DAEMON_CMD_COMMANDS_H
#define XP_DAEMON_CMD_COMMANDS_H

int xp_record_main(int argc, char **argv);
int xp_import_main(int argc, char **argv);
int xp_start_main(int argc, char **argv);
int xp_doctor_main(int argc, char **argv);

#endif
