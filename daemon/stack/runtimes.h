/* All the runtimes of a recording. Each function asks every one; see runtime/runtime.h. */
#ifndef XP_DAEMON_STACK_RUNTIMES_H
#define XP_DAEMON_STACK_RUNTIMES_H

#include "daemon/stack/vms.h"

struct xp_runtimes;

/* Borrows `system`. Free them after the tasks, and after the writing thread. */
struct xp_runtimes *xp_runtimes_new(struct xp_system *system);
void xp_runtimes_free(struct xp_runtimes *runtimes);

/* Before any process is known. Without this, no runtime reads any memory. They are borrowed. */
struct xp_vms *xp_runtimes_follow_vms(struct xp_runtimes *runtimes, struct xp_vms_setup setup);

struct xp_process_hooks *xp_runtimes_hooks(struct xp_runtimes *runtimes);

/* For a process that is `forked`, before its maps are used. Most call exec before that. */
void xp_runtimes_inherit(struct xp_runtimes *runtimes, const struct xp_thread *thread);

/* Also true of a script or a shell, which may run any program, and of one not read in time. */
bool xp_runtimes_need_frame_pointers(const char *path, uint64_t patience_ns);

bool xp_runtimes_is_go(struct xp_image *image);

xp_rule_table_opener xp_runtimes_open_rules;
enum xp_walk_end xp_runtimes_add_frames(struct xp_user_stack *stack, enum xp_walk_end end);
bool xp_runtimes_poll(struct xp_runtimes *runtimes, uint64_t rest_ns);
void xp_runtimes_flush(struct xp_runtimes *runtimes);
void xp_runtimes_number_image(struct xp_runtimes *runtimes, uint32_t id, struct xp_image *image);
void xp_runtimes_name(struct xp_runtimes *runtimes, const struct xp_name_request *request);

#endif
