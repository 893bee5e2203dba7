/*
 * Finds the files in which a process names its generated code, and notes when they grow. A perf map
 * has no times of its own, so these tell which code an address held. For the draining thread.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_WATCH_H
#define XP_DAEMON_STACK_RUNTIME_JIT_WATCH_H

#include <glib.h>

#include "daemon/stack/runtime/jit/growth.h"
#include "daemon/system/live/route.h"
#include "daemon/system/maps.h"
#include "daemon/system/recorded/provenance.h"

struct xp_jit_watch;

/* A zeroed struct watches nothing. */
struct xp_jit_watches {
	const struct xp_provenance
		*provenance; /* if the processes are of the past: their files are read once */
	GQueue all;
	GArray *growth; /* struct xp_jit_growth, since the last take; may be NULL */
	uint64_t looked_ns;
	uint64_t copied; /* bytes in `growth` */
	guint maps;	 /* perf maps that exist */
};

/* `began_ns` is the time of its fork or exec, or 0 if that is unknown. */
struct xp_jit_watch *xp_jit_watch_new(struct xp_jit_watches *watches, uint32_t pid, uint32_t tid,
				      uint64_t began_ns, const struct xp_maps *maps);

/* Takes a last look. What was written after the process's exit or exec is not its own. */
void xp_jit_watch_end(struct xp_jit_watches *watches, struct xp_jit_watch *watch,
		      uint64_t ended_ns);
void xp_jit_watch_free(struct xp_jit_watches *watches, struct xp_jit_watch *watch);

/* Stands for all of the process's generated code. Borrowed. */
struct xp_image *xp_jit_watch_image(const struct xp_jit_watch *watch);

/* A process announces its jitdump by mapping it. */
bool xp_jit_is_dump(const char *path);
void xp_jit_watch_add_dump(struct xp_jit_watches *watches, struct xp_jit_watch *watch,
			   const struct xp_ancestry *ancestry,
			   const struct xp_mapping_record *mapping);

/* Does nothing if the last look was within `rest_ns`. */
void xp_jit_watches_look(struct xp_jit_watches *watches, uint64_t rest_ns);

/* Ends them all, as a recording of the past does. */
void xp_jit_watches_end(struct xp_jit_watches *watches);

/* NULL if nothing has grown. Freeing the array releases what its elements still own. */
GArray *xp_jit_watches_take(struct xp_jit_watches *watches);

#endif
