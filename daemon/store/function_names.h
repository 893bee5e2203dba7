/* Saves the symbols of the runtimes' functions that a segment refers to. For the writing thread. */
#ifndef XP_DAEMON_STORE_FUNCTION_NAMES_H
#define XP_DAEMON_STORE_FUNCTION_NAMES_H

#include "daemon/system/image.h"
#include "libbase/interner.h"
#include "libsession/writer.h"

/* Of one segment. A zeroed struct is empty. */
struct xp_function_names {
	GPtrArray *images; /* by id; NULL for one without a table of functions */
	struct xp_interner saved;
};

void xp_function_names_add_image(struct xp_function_names *names, uint32_t id,
				 struct xp_image *image);

/* Does nothing for a location in another kind of image, or in a function that is saved already. */
void xp_function_names_save(struct xp_function_names *names, struct xp_location location,
			    struct xp_writer *writer);

void xp_function_names_clear(struct xp_function_names *names);

#endif
