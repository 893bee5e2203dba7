/* Opens a recording of perf's: a file, a directory of them, or a pipe. */
#ifndef XP_PERF_DATA_RECORDING_H
#define XP_PERF_DATA_RECORDING_H

#include <signal.h>

#include "libperf/data/reader.h"

struct xp_recording {
	struct xp_data_reader *reader;
	uint64_t made_unix_ns;	  /* when its file was created, or the pipe opened; 0 if unknown */
	uint64_t written_unix_ns; /* when its file was last written; 0 for a pipe */
	GPtrArray *files;	  /* that the reader reads from */
};

/* "-" is standard input. Once *stop is set, reading fails with -EINTR. Close it on failure too. */
int xp_recording_open(struct xp_recording *recording, const char *path,
		      const volatile sig_atomic_t *stop, struct xp_error *err);
void xp_recording_close(struct xp_recording *recording);

/* Replaces the reader by one that is at the start. A pipe cannot be read twice. */
bool xp_recording_can_rewind(const struct xp_recording *recording);
int xp_recording_rewind(struct xp_recording *recording, struct xp_error *err);

#endif
