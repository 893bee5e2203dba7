/*
 * Completes a stack whose outer part the kernel did not copy, where that can be proved.
 *
 * When a walk runs out of its copy, one call on that stack is chosen, with a word that the thread
 * wrote as it made the call: the anchor. That is the return address or, if the copy ends below it,
 * a register that the callee saved. A breakpoint is put on the anchor, and after that the stack
 * above it is read. Both come too late for that sample, and the call may long have returned.
 *
 * But suppose that a sample from after the reading has a call with its anchor at the same address,
 * and that the breakpoint has seen no write until then. The call wrote its anchor, and so began
 * before the breakpoint was set. It has not ended since, so its callers stood still during the
 * reading, and still do. The walk then goes on through the bytes that were read, with the sample's
 * own registers and mappings. A return, a longjmp or an exception needs no notice, since the next
 * call at that depth writes the anchor. A tail call keeps both the anchor and the callers.
 *
 * The breakpoint sees only its own thread in user mode, and callers must stay as they are. So:
 *
 * - The return address of a signal handler is no anchor, since the kernel writes it.
 * - The walk must end where the thread itself began. A coroutine can move to another thread and
 *   back, and so can Go's stacks.
 * - Above the anchor there is no generated code, whose runtime rewrites return addresses, and no
 *   link to another stack but a signal's, since a coroutine can be resumed by another caller.
 * - An exec, a new thread with the same id, or a loss of records that could hide either, ends it.
 *
 * What is assumed is that no other thread runs on a thread's own stack, and that compiled code
 * leaves the return addresses and saved registers of its callers alone.
 *
 * All is for the draining thread. A sample that is joined makes no system call for that.
 */
#ifndef XP_DAEMON_STACK_JOINS_H
#define XP_DAEMON_STACK_JOINS_H

#include "daemon/stack/unwind/chain.h"
#include "daemon/system/tasks.h"

struct xp_joins;

/* Borrows `watcher`. Free them after the tasks. */
struct xp_joins *xp_joins_new(const struct xp_stack_watcher *watcher);
void xp_joins_free(struct xp_joins *joins);

/*
 * Only on x86. With a link register, the callee stores its return address below other registers
 * that it may save later, and the kernel steps the thread over each hit.
 */
bool xp_joins_are_possible(const struct xp_arch *arch);

/* Sees each walk of a thread's stack, which ended with `end`. Returns how it ends now. */
enum xp_walk_end xp_joins_complete(struct xp_joins *joins, struct xp_thread *thread,
				   struct xp_user_stack *stack, enum xp_walk_end end);

/* Clears breakpoints that are idle or slow their threads. Returns when the next drain would pay. */
uint64_t xp_joins_update(struct xp_joins *joins, uint64_t now_ns);

#endif
