/* The processes and threads being sampled, as of the last record applied. */
#ifndef XP_DAEMON_SYSTEM_TASKS_H
#define XP_DAEMON_SYSTEM_TASKS_H

#include "daemon/measure/waits.h"
#include "daemon/stack/runtime/jit/watch.h"
#include "daemon/system/images.h"
#include "daemon/system/maps.h"
#include "libprocess/procfs.h"

/* The kernel's id for a task whose own is already released, and ours for one that it hides. */
#define XP_DYING_ID UINT32_MAX
#define XP_FOREIGN_ID (UINT32_MAX - 1)

enum xp_exec_phase {
	XP_EXEC_OVER,
	XP_EXEC_LOADING, /* the registers still belong to the program that it is leaving */
	XP_EXEC_LOADED,	 /* they may, until it is first seen in user mode */
};

struct xp_process {
	uint32_t pid;
	uint64_t birth;	   /* the time of its fork; 0 if it was there before */
	uint64_t began_ns; /* the same, or of its last exec */
	uint32_t ancestors[XP_ANCESTORS];
	char comm[XP_COMM_BYTES];
	char *program; /* a GRefString: the path of its executable; NULL until that is mapped */
	struct xp_maps maps;
	struct xp_jit_watch *jit; /* NULL if it has no generated code */
	bool forked_jit;	  /* it has, but its maps still give its parent's image for that */
	GQueue threads;
	uint64_t generation; /* of the tasks, when its maps were last known to be right */
	uint64_t read_ns; /* when they were read from /proc; they say nothing of an earlier time */
	enum xp_exec_phase exec;
	bool hidden; /* the collector's own child, until it becomes the command */
};

struct xp_thread {
	uint32_t tid;
	char comm[XP_COMM_BYTES];
	struct xp_process *process;
	GList link;
	uint64_t exited_ns;  /* 0 while it runs */
	uint32_t attachment; /* the thread whose counters speak for this one; 0 if not known yet */
	uint32_t segment, context; /* its number in that segment; segment 0 for none */
	uint64_t cgroup;	   /* the id in its last sample */
	uint64_t samples;
	struct xp_wait wait;
};

struct xp_tasks;

struct xp_tasks *xp_tasks_new(void);
void xp_tasks_free(struct xp_tasks *tasks);

/* From now on it knows only what records say, and finds mapped files in `files`, borrowed. */
void xp_tasks_replay(struct xp_tasks *tasks, struct xp_files *files);

/* Reads /proc for a task that is unknown. Never NULL; valid until the next call on `tasks`. */
struct xp_thread *xp_tasks_find(struct xp_tasks *tasks, uint32_t pid, uint32_t tid);

/* For a process with `forked_jit`, before its maps are used. */
void xp_tasks_own_jit(struct xp_tasks *tasks, const struct xp_thread *thread);

struct xp_jit_watches *xp_tasks_jit_watches(struct xp_tasks *tasks);

/* NULL if it is unknown. */
struct xp_thread *xp_tasks_known(const struct xp_tasks *tasks, uint32_t tid);

/* Reads a process and its threads from /proc now, before they can change. */
void xp_tasks_discover(struct xp_tasks *tasks, uint32_t pid);

/* Notes a child that has not called exec yet. */
void xp_tasks_expect(struct xp_tasks *tasks, uint32_t pid);

/* Applies FORK, EXIT, COMM or MMAP2. A record that comes twice in a row does no harm. */
void xp_tasks_apply(struct xp_tasks *tasks, const struct xp_record *record);

/* After records were lost: each process is read again from /proc when it is next needed. */
void xp_tasks_distrust(struct xp_tasks *tasks);

/* Calls `visit` with each thread that has not exited. It may not add or remove any. */
void xp_tasks_each(struct xp_tasks *tasks, void (*visit)(void *user, struct xp_thread *thread),
		   void *user);

struct xp_thread_counts {
	size_t living;	/* threads that have not exited */
	uint64_t brief; /* those that have, after only a few samples */
};

struct xp_thread_counts xp_tasks_thread_counts(const struct xp_tasks *tasks);

/* The threads that it knows, and the processes that have one running. */
size_t xp_tasks_count(const struct xp_tasks *tasks);
size_t xp_tasks_running(const struct xp_tasks *tasks);

/* See the same in images.h. */
void xp_tasks_take_answers(struct xp_tasks *tasks);
void xp_tasks_close_unused_files(struct xp_tasks *tasks);
uint64_t xp_tasks_missed_files(const struct xp_tasks *tasks);

#endif
