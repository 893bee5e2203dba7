/* The processes and threads being sampled, as of the last record applied. */
#ifndef XP_DAEMON_SYSTEM_TASKS_H
#define XP_DAEMON_SYSTEM_TASKS_H

#include "daemon/sample.h"
#include "daemon/system/maps.h"
#include "daemon/system/system.h"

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
	struct xp_maps data; /* see data_maps.h; empty unless those are followed */
	bool forked; /* its maps are a copy of its parent's, which the runtimes have not seen yet */
	void **runtimes; /* what each keeps of it; NULL until one does */
	GSList *vms;	 /* see stack/vms.h */
	bool unexamined; /* those have yet to see some of its maps */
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
	GList link, departure;
	uint64_t exited_ns;	   /* 0 while it runs */
	uint32_t attached_tid;	   /* of the one observer that counts for it; 0 if not known yet */
	uint32_t segment, context; /* its number in that segment; segment 0 for none */
	uint64_t cgroup;	   /* the id in its last sample */
	const char *missing;	   /* as in struct xp_context_info, or NULL; it is never freed */
	uint64_t samples;
	void *wait; /* what measure/waits.c keeps of it, or NULL */
	GDestroyNotify free_wait;
	void *likeness; /* and measure/kept_stacks.c */
	GDestroyNotify free_likeness;
	void *watched; /* what the joins keep of it, or NULL */
	GDestroyNotify free_watched;
};

/* How the runtimes follow a process. */
struct xp_process_hooks {
	/* The image for a new mapping, borrowed; NULL if it holds no code. */
	struct xp_image *(*map)(struct xp_process_hooks *hooks, struct xp_process *process,
				uint32_t tid, const struct xp_mapping_record *mapping,
				uint64_t mapped_ns);

	/* The process's maps are about to get that mapping. */
	void (*place)(struct xp_process_hooks *hooks, struct xp_process *process,
		      struct xp_mapping mapping);

	/* A thread has forked a new process, which has no maps yet. */
	void (*fork)(struct xp_process_hooks *hooks, const struct xp_thread *parent,
		     struct xp_process *child);

	/* Its last thread has exited; or, with `for_good`, no sample of its program can follow. */
	void (*end)(struct xp_process_hooks *hooks, struct xp_process *process, uint64_t ended_ns,
		    bool for_good);
};

struct xp_tasks;

/* Borrows both. Without `reader`, it knows only what records say. */
struct xp_tasks *xp_tasks_new(const struct xp_process_reader *reader,
			      struct xp_process_hooks *hooks);
void xp_tasks_free(struct xp_tasks *tasks);

/* From now on, processes have their `data`. */
void xp_tasks_follow_data(struct xp_tasks *tasks);

void xp_tasks_forget_all(struct xp_tasks *tasks);

/* Asks the reader about an unknown task. Never NULL; valid until the next call on `tasks`. */
struct xp_thread *xp_tasks_find(struct xp_tasks *tasks, uint32_t pid, uint32_t tid);

/* NULL if it is unknown. */
struct xp_thread *xp_tasks_known(const struct xp_tasks *tasks, uint32_t tid);

/* The same for a process, which must still have a thread that has not exited. */
struct xp_process *xp_tasks_living(const struct xp_tasks *tasks, uint32_t pid);

/* Notes a child that has not called exec yet. */
void xp_tasks_expect(struct xp_tasks *tasks, uint32_t pid);

/* Applies FORK, EXIT, COMM or MMAP2. A record that comes twice in a row does no harm. */
void xp_tasks_apply(struct xp_tasks *tasks, const struct xp_record *record);

/* After records were lost: each process is read again when it is next needed. */
void xp_tasks_distrust(struct xp_tasks *tasks);

/* Does that reading now, and learns of the threads that those processes have gained. */
void xp_tasks_refresh(struct xp_tasks *tasks);

/* Calls `visit` with each thread that has not exited. It may not add or remove any. */
void xp_tasks_each(struct xp_tasks *tasks, void (*visit)(void *user, struct xp_thread *thread),
		   void *user);

struct xp_thread_counts {
	size_t known;
	size_t living;	/* those that have not exited */
	uint64_t brief; /* those that have, after only a few samples */
};

struct xp_thread_counts xp_tasks_thread_counts(const struct xp_tasks *tasks);

#endif
