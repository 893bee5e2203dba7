#include "daemon/cmd/repeat.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>

#include "libbase/command.h"
#include "libbase/file.h"
#include "libprocess/target.h"

enum {
	EXIT_PATIENCE_MS = 1000
};

/* A run that has told its status is over, though a FUSE server may keep its process from ending. */
static struct xp_run_result await(struct xp_target *series, pid_t recorder, int told_fd)
{
	struct pollfd fds[] = { { series->original.signal_fd, POLLIN, 0 }, { told_fd, POLLIN, 0 } };
	struct xp_run_result told = { .status = -1 };
	int status = 0;

	while (!waitpid(recorder, &status, WNOHANG)) {
		if (!poll(fds, G_N_ELEMENTS(fds), told.status < 0 ? -1 : EXIT_PATIENCE_MS))
			return told;
		if (fds[1].revents && read(told_fd, &told, sizeof(told)) <= 0)
			fds[1].fd = -1;
		xp_signals_note_ending(&series->interruption);
		xp_signals_take(series->original.signal_fd, &series->witness, recorder);
	}
	xp_signals_note_ending(&series->interruption);
	if (poll(&fds[1], 1, 0) > 0 && read(told_fd, &told, sizeof(told)) < 0)
		told.started = false;
	told.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return told;
}

static struct xp_run_result run_once(struct xp_target *series, const struct xp_request *run,
				     bool quiet, xp_run_recorder *record)
{
	struct xp_run_result result = { .status = XP_RECORD_FAILURE };
	int ends[2] = { -1, -1 };
	pid_t recorder = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (!recorder) {
		xp_close(&series->original.signal_fd);
		xp_original_state_restore(&series->original);
		result = record(run, quiet);
		_exit(write(ends[1], &result, sizeof(result)) < 0 ? XP_RECORD_FAILURE :
								    result.status);
	}
	if (recorder < 0)
		xp_say("cannot start a run: %s", strerror(errno));
	else
		result = await(series, recorder, ends[0]);
	xp_close(&ends[0]);
	xp_close(&ends[1]);
	return result;
}

int xp_repeat_record(const struct xp_request *request, bool quiet, xp_run_recorder *record)
{
	struct xp_request run = *request;
	struct xp_target series = { 0 };
	int status = 0, first = 0;
	struct xp_error err;
	bool goes_on;

	if (xp_target_open(&series, true, &err))
		return xp_say_error(&err, XP_RECORD_FAILURE);
	do {
		struct xp_run_result result;

		run.append |= run.repeat++ > 0;
		result = run_once(&series, &run, quiet, record);
		status = result.status;
		first = run.repeat == 1 ? status : first;
		/* A command may always exit with 1, as grep does. */
		goes_on = result.started && !series.interruption && status == first &&
			  status < XP_RECORD_FAILURE;
	} while (goes_on && run.repeat < run.repeats);
	xp_target_close(&series);

	if (series.interruption && !status && run.repeat < run.repeats)
		status = 128 + series.interruption;
	if (!goes_on && (run.repeat > 1 || series.interruption || status < XP_RECORD_FAILURE))
		xp_say("stopped at run %" PRIu64 " of %" PRIu64 ", with status %d", run.repeat,
		       run.repeats, status);
	return status;
}
