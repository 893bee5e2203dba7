/*
 * A file on a FUSE or NFS mount can block whoever touches it, for good, even in close(). So
 * other programs' files are touched on a second thread. The caller waits for that thread, since the
 * answer nearly always comes at once; if not, it goes on and leaves the job to finish when it can.
 */
#ifndef XP_BASE_IO_JOB_H
#define XP_BASE_IO_JOB_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* The first member of a struct from g_malloc(), which owns all that `work` touches. */
struct xp_io_job {
	void (*work)(void *job);
	void (*clear)(void *job); /* may be NULL */
	bool is_brief;		  /* it takes less time than to wake another CPU */
	bool done, orphaned;	  /* private */
};

/*
 * For how long the calling thread waits for a job that is blocked. With 0, as at first, it does
 * the work itself. Its next job gets the priority and the privileges that it has by then.
 */
void xp_io_set_patience(uint64_t patience_ns);

/*
 * Returns whether the job is done. Until it is, the caller must leave its fields alone. While a
 * thousand others are blocked, it fails too, and then counts as done, with no work. One that is
 * done can run again.
 */
bool xp_io_job_run(struct xp_io_job *job);

/* The same with another patience than the thread's. */
bool xp_io_job_run_for(struct xp_io_job *job, uint64_t patience_ns);

bool xp_io_job_is_done(struct xp_io_job *job);

/* Takes NULL too. A job that is not done is freed when it is. */
void xp_io_job_free(struct xp_io_job *job);

/*
 * Waits for the unfinished jobs of all threads, while any makes progress, and for so long at most.
 */
void xp_io_settle(uint64_t most_ns);

/* As xp_close(). */
void xp_io_close(int *fd);

/* As fstat(), but asks no server: the answer is what the kernel knows already. */
int xp_io_known_status(int fd, struct stat *status);

#endif
