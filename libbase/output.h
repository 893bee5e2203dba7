/* A command's -o FILE, which keeps what it held until the new content is complete. */
#ifndef XP_BASE_OUTPUT_H
#define XP_BASE_OUTPUT_H

/*
 * Points stdout at a draft beside the file, unless `path` is NULL or "-". A device, a pipe and a
 * file in a directory that takes no new one are written in place. Says why it cannot, and returns
 * the exit status. Once in a process.
 */
int xp_output_open(const char *path);

/* Puts the draft in the file's place if `status` is 0, or else removes it. Returns the status. */
int xp_output_close(int status);

/* Removes the draft, if there is one. A signal handler may call it. */
void xp_output_abandon(void);

#endif
