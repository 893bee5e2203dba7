/* Something that code runs from: a binary under one path, anonymous memory, the kernel. */
#ifndef XP_DAEMON_SYSTEM_IMAGE_H
#define XP_DAEMON_SYSTEM_IMAGE_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "daemon/system/function_table.h"
#include "libbase/io_job.h"
#include "libbase/window.h"

struct xp_code;
struct xp_jit_files;

/* The addresses from the first to the last generated code in shared memory. Zeroed for none. */
struct xp_shared_code {
	uint64_t start, end;
	bool has_gaps;
};

/* Where a forked process has the generated code from that it did not compile itself. */
struct xp_code_origin {
	struct xp_image *parent; /* a reference to the image of the parent's; or NULL */
	struct xp_window forked; /* on the samples' clock */
	struct xp_shared_code shared;
};

/* Shared between threads, by counted reference. */
struct xp_image {
	int references;

	/* Its file is still being looked for. Until then, other threads may read only its path. */
	atomic_bool searching;

	/* Fixed once it is shared. */
	enum xp_image_kind kind;
	uint64_t serial; /* never reused */
	char *path;	 /* a GRefString */
	char *build_id;	 /* hex, or "" */
	char *problem;	 /* why a file has no descriptor; else NULL */
	struct stat status;
	GArray *loads; /* GElf_Phdr: its segments, if it has a descriptor */
	int fd;
	uint32_t tids[2]; /* a task that mapped it, and its parent, whose root may not be ours */
	uint16_t machine;
	bool generated;	       /* memory that a JIT compiler may write to */
	bool has_chained_code; /* its runtime keeps frame pointers in all of it that has no CFI */
	uint64_t module_list;  /* the version of the list in which a module first appeared */
	struct xp_symbol_info symbol;	     /* of code that the kernel generated; owns its name */
	struct xp_function_table *functions; /* of a runtime's image; else NULL */

	char *load; /* see xp_image_load_id() */

	/* Of one process's generated code. The writing thread reads the first three. */
	struct xp_code_origin origin;
	_Atomic uint64_t last_fork_ns; /* none of the known forks of that process was later */
	atomic_bool is_announced;      /* its own perf map or jitdump has some content */
	bool is_watched; /* those have been looked for; an import does that only at the end */
	struct xp_jit_files *files; /* borrowed; NULL unless they are open */

	/* Of a kernel or module that perf recorded. */
	char *kallsyms; /* a saved table with its names; NULL for the running kernel's */
	uint64_t slide; /* a recorded address less the table's */

	/* The draining thread's. */
	struct xp_code *code; /* what the unwinder has made of it, or NULL */
	void (*free_code)(void *code);
	struct xp_io_job *examination; /* see stack/examination.h; or NULL */
	const char
		*_Atomic runtime; /* what that has found it to be, or NULL; the writer reads it */
	uint64_t age;		  /* of generated code: when it changes, cached rules lapse */
	uint64_t walked_start, walked_size; /* the part of that which its runtime walks itself */
	uint64_t last_mapped;
	uint64_t mapped_device;	      /* as records give it, which can differ from its status */
	uint64_t intact_ns;	      /* its file is known to have been unchanged until then */
	struct xp_image *overwritten; /* stands for it after that, once it has changed */
	uint32_t segment, id;	      /* its number in that segment */
	bool has_changed;	      /* its file has been seen with other content */
	atomic_bool code_lent;	      /* `code` is with a job, which gives it back as it ends */

	/* Of the kernel, once the writing thread has its symbols; that sets the end last. */
	_Atomic uint64_t core_start, core_end;

	/* The copier's. */
	bool identifying;
	atomic_bool copying;
	char *_Atomic identity;
};

struct xp_image *xp_image_new(enum xp_image_kind kind, const char *path);

/* Stands for code that cannot be named, for the reason `problem`. */
struct xp_image *xp_image_placeholder(const char *path, const char *problem);

/* Stands for executable memory that no file holds. */
struct xp_image *xp_image_anonymous(const char *name);

/* Gives it the ELF file behind `fd`, and takes over `fd`. If it is not ELF, sets `problem`. */
void xp_image_set_file(struct xp_image *image, int fd, const struct stat *status);

/* Ends the search for its file: it takes over that of `found`, or else the `problem`. */
void xp_image_settle(struct xp_image *image, struct xp_image *found, char *problem);

/* Whether its file has, or has had, other content than it was opened with. */
bool xp_image_has_changed(struct xp_image *image);

/* What ran from its mappings at a time after `intact_ns`: itself, or a stand-in. Borrowed. */
struct xp_image *xp_image_as_of(struct xp_image *image, uint64_t time_ns);

/* What says that two images of code in no file share their offsets. For the writing thread. */
const char *xp_image_load_id(struct xp_image *image);

struct xp_image *xp_image_get(struct xp_image *image);
void xp_image_put(struct xp_image *image);

#endif
