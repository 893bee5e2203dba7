/* What rows of samples refer to by hash: frames, tasks and stacks. The server has each once. */
#ifndef XP_REPORT_FLEET_DIMENSIONS_H
#define XP_REPORT_FLEET_DIMENSIONS_H

#include "report/fleet/schema.h"
#include "report/model/profile.h"

struct xp_dimensions;

/* Borrows the profile, which has its functions. */
struct xp_dimensions *xp_dimensions_new(const struct xp_profile *profile);
void xp_dimensions_free(struct xp_dimensions *dims);

/* Each gives a hash that is the same on every host, and notes that the server needs its row. */
uint64_t xp_dimensions_task(struct xp_dimensions *dims, const struct xp_stack *stack);
uint64_t xp_dimensions_frame(struct xp_dimensions *dims, uint32_t index); /* of a place */
uint64_t xp_dimensions_stack(struct xp_dimensions *dims, const struct xp_stack *stack);

/* Sends those that the server lacks. `stored` notes, by hash and table, those that it has. */
int xp_dimensions_send(struct xp_dimensions *dims, struct xp_clickhouse *server,
		       struct xp_interner *stored, struct xp_error *err);

#endif
