/*
 * Makes a signal reach the command once, whether it was sent to xprof or to their process group.
 *
 * A receiver cannot tell those apart. So an idle process, the witness, sits in the group with all
 * signals blocked: if it has the signal too, the group got it.
 */
#ifndef XP_PROCESS_SIGNALS_H
#define XP_PROCESS_SIGNALS_H

#include <stdbool.h>
#include <sys/types.h>

/* A zeroed struct has no witness, and passes every signal on. */
struct xp_witness {
	pid_t pid;
	int channel;
};

/* Comes before any thread is started. The witness ends with the collector. */
void xp_witness_start(struct xp_witness *witness);
void xp_witness_stop(struct xp_witness *witness);

/* Sets *signo if a signal that asks for the end is waiting, and leaves that signal there. */
void xp_signals_note_ending(int *signo);

/*
 * Reads the signals waiting on `signal_fd`, and passes on those that `command` did not get.
 * With no command (0), returns true if one of them asks the collector to stop.
 */
bool xp_signals_take(int signal_fd, const struct xp_witness *witness, pid_t command);

#endif
