/* xprof-control's commands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef XP_COMMANDS_CONTROL_COMMANDS_H
#define XP_COMMANDS_CONTROL_COMMANDS_H

int xp_stop_main(int argc, char **argv);
int xp_status_main(int argc, char **argv);
int xp_session_main(int argc, char **argv);

#endif
