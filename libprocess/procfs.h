/* What /proc says of tasks that the kernel never announced. They may vanish at any moment. */
#ifndef XP_PROCESS_PROCFS_H
#define XP_PROCESS_PROCFS_H

#include <glib.h>

#include "libperf/record.h"

/* What the kernel puts after the path of a file that has none any more. */
#define XP_DELETED " (deleted)"

enum {
	XP_COMM_BYTES = 16
};

/* False if /proc is missing or is another pid namespace's; the rest then find nothing. */
bool xp_procfs_is_usable(void);

/* NULL if it cannot be read. Free it with g_free(). */
char *xp_procfs_boot_id(void);

/* The ids (uint32_t) of a process's threads, or with pid 0, of all processes. */
GArray *xp_procfs_ids(uint32_t pid);

/* The living processes (uint32_t) below these, but for this one and those below it. */
GArray *xp_procfs_descendants(const GArray *pids);

/* The process that a thread belongs to, or 0. */
uint32_t xp_procfs_pid_of(uint32_t tid);

/* The process that traces a thread, or 0. */
uint32_t xp_procfs_tracer(uint32_t tid);

bool xp_procfs_is_zombie(uint32_t tid);

/* Its parent, if it is a fork of that and neither has called exec since; else 0. */
uint32_t xp_procfs_forker(uint32_t pid);

/* What a process is to itself. */
struct xp_procfs_self {
	uint32_t pid;	 /* in its own pid namespace */
	uint32_t uid;	 /* of the files that it makes */
	uint64_t age_ns; /* to a clock tick, rounded up */
};

/* False, leaving *self alone, if it is gone. */
bool xp_procfs_self(uint32_t pid, struct xp_procfs_self *self);

/* Leaves `name` alone if the thread is gone. */
void xp_procfs_comm(uint32_t pid, uint32_t tid, char name[XP_COMM_BYTES]);

/* The path of a process's executable, even if that is deleted; or NULL. Free it with g_free(). */
char *xp_procfs_program(uint32_t pid);

struct xp_blocked_call {
	long number; /* of its system call; -1 if it is in none */
	uint64_t arguments[3];
	uint64_t sp, pc;
};

/* False if the thread is not blocked, or has no user registers. errno then tells of any refusal. */
bool xp_procfs_blocked_at(uint32_t pid, uint32_t tid, struct xp_blocked_call *call);

/* 0 if the thread is gone. */
uint32_t xp_procfs_last_cpu(uint32_t pid, uint32_t tid);

/* How long a thread has run in each mode, to a tick; 0 if it is gone. */
void xp_procfs_cpu_times(uint32_t tid, uint64_t *user_ns, uint64_t *system_ns);

/* The stack pointer with which its program began; 0 if that cannot be read. */
uint64_t xp_procfs_first_sp(uint32_t pid, uint32_t tid);

/* The address at which its executable's code ends. */
uint64_t xp_procfs_code_end(uint32_t pid);

/* A file whose offsets are addresses of the program that it runs now; or -errno. */
int xp_procfs_open_memory(uint32_t pid);

/* The most CPU time that a process can have used, with the children that it has waited for. */
uint64_t xp_procfs_most_cpu_ns(uint32_t pid);

typedef void xp_mapping_sink(void *user, uint32_t tid, const struct xp_mapping_record *mapping);

/* Pass on the executable mappings of a process, or all, with the thread that showed them. */
void xp_procfs_mappings(uint32_t pid, xp_mapping_sink *sink, void *user);
void xp_procfs_all_mappings(uint32_t pid, xp_mapping_sink *sink, void *user);

#endif
