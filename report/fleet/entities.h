/* What rows of samples refer to by hash: frames, tasks and stacks. The server has each once. */
#ifndef XP_REPORT_FLEET_ENTITIES_H
#define XP_REPORT_FLEET_ENTITIES_H

#include "report/fleet/schema.h"
#include "report/model/profile.h"

struct xp_entities;

/* Borrows the profile, which has its functions. */
struct xp_entities *xp_entities_new(const struct xp_profile *profile);
void xp_entities_free(struct xp_entities *entities);

/* Each gives a hash that is the same on every host, and notes that the server will need the thing.
 */
uint64_t xp_entities_task(struct xp_entities *entities, const struct xp_stack *stack);
uint64_t xp_entities_leaf(struct xp_entities *entities, const struct xp_stack *stack);
uint64_t xp_entities_stack(struct xp_entities *entities, const struct xp_stack *stack);

/* Sends those that the server lacks. `stored` has, by hash and table, those that it is known to
 * have, and gains these. */
int xp_entities_send(struct xp_entities *entities, struct xp_clickhouse *server,
		     struct xp_interner *stored, struct xp_error *err);

#endif
