/* Made-up records and samples, through the real pipeline and a recorded system. */
#ifndef XP_TESTS_UNIT_REPLAY_H
#define XP_TESTS_UNIT_REPLAY_H

#include "daemon/run/pipeline.h"
#include "daemon/system/recorded/recorded.h"

/* Times count in milliseconds from here, which is before this test began on any machine. */
#define START_NS XP_MS
#define AT_MS(ms) (START_NS + (uint64_t)(ms)*XP_MS)

enum {
	CLOCK_EVENT,
	WAIT_EVENT,
	MAPPING_BYTES = 0x1000
};

extern const struct xp_event_info replay_events[2];

/* Of the test in hand. Its rows stay in memory, unless a flusher takes it over. */
extern struct xp_pipeline *pipeline;

/* Without `processes`, nothing can be asked of a process. */
void replay_begin(const struct xp_settings *settings, const struct xp_process_reader *processes);
void replay_begin_watched(const struct xp_settings *settings,
			  const struct xp_stack_watcher *watcher);
void replay_end(void);

void replay_record(struct xp_record record);
void replay_fork(int ms, uint32_t parent, uint32_t pid, uint32_t tid);
void replay_exec(int ms, uint32_t pid, const char *name);
void replay_mmap(int ms, uint32_t pid, uint64_t start, const char *path);
void replay_exit(int ms, uint32_t pid, uint32_t tid);

/* A sample of the clock in a process's first thread, in user mode and with a weight of 1. */
struct xp_sample sample_at(int ms, uint32_t pid, uint64_t ip);
enum xp_sample_fate replay_sample(struct xp_sample sample);

/*
 * The rows since the last call, a line for each: "THREAD @SLICE xCOUNT =WEIGHT IMAGE+OFFSET", with
 * "-LENGTH" after the slice of a wait and " < IMAGE+OFFSET" for each caller. Borrowed.
 */
const char *replay_rows(void);

#endif
