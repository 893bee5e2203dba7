/*
 * A VM is one runtime in one process, whose functions are named from that process's memory.
 *
 * The memory is hostile, and a read of it can block for good. So it is read only within an
 * inspection, which runs on a helper thread while the draining thread waits, and is left behind if
 * it blocks. A read takes some 2 µs and an inspection some 15, so a runtime keeps what it has
 * learnt, needs no inspection for a common sample, and else does all its reading in one.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_VM_H
#define XP_DAEMON_STACK_RUNTIME_VM_H

#include <glib.h>

#include "daemon/stack/unwind/frames.h"
#include "libbase/io_job.h"

/* What a runtime's binary tells: the first member of a struct that g_free() can free. */
struct xp_vm_facts {
	const char *name; /* static, as "python"; its functions are in the image "[python]" */

	/* If its functions cannot be read, a sentence on why and the cure: static or interned. */
	const char *missing;
};

/* What all the VMs of one runtime have in common, for the draining thread alone. */
struct xp_vm_family {
	void *state;		    /* the runtime's own; NULL at first and after forget_all() */
	size_t bytes;		    /* about what that takes; the runtime keeps this up */
	struct xp_image *functions; /* NULL until there is a VM */
	GHashTable *unknown;	    /* images by reason; NULL until there is one */
};

struct xp_vm {
	struct xp_io_job job; /* private */

	uint32_t pid;
	const struct xp_vm_facts *facts;
	uint64_t bias; /* an address of the runtime's binary in the process, less its elf_vaddr */
	struct xp_vm_family *family;
	bool has_reader; /* BPF reads its frames at each sample, or soon will */
	bool is_paused;	 /* its threads are stopped for that instead */

	/* The runtime's own. */
	void *state;	     /* NULL at first, and after forget() */
	size_t bytes;	     /* about what that takes */
	const char *missing; /* as in the facts, which it starts as; only for what lasts */

	/* Why the last inspection could not read at all, or not all that it wanted; else NULL. */
	const char *failure;

	/* Private. */
	struct xp_image *binary, *functions;
	int (*open_memory)(uint32_t pid);
	void (*work)(struct xp_vm *vm);
	void (*forget)(struct xp_vm *vm);
	int memory_fd;
	bool is_inspected, is_lent;
	uint64_t paid_ns, cost_ns;
};

/* The one failure that is worth a `missing` of its own. */
extern const char xp_vm_forbidden[];

/*
 * Runs `work`, which may touch only the VM, its state and its facts: not its family, the sample or
 * the caller's locals. False if it blocks. The VM is then lent to it, so return at once.
 */
bool xp_vm_inspect(struct xp_vm *vm, void (*work)(struct xp_vm *vm));

/* The same on the calling thread, for however long it blocks. */
void xp_vm_inspect_here(struct xp_vm *vm, void (*work)(struct xp_vm *vm));

/* Whether an inspection that blocked still has it. */
bool xp_vm_is_lent(struct xp_vm *vm);

/*
 * Within an inspection: reads all of the bytes, or fails and zeroes them. It also fails once the
 * VM has had its share of the collector's time. With `failure` set, the address may be good, so
 * keep no conclusion from that.
 */
bool xp_vm_read(struct xp_vm *vm, uint64_t address, void *bytes, size_t size);

/* Within an inspection: counts other work than reads, which sets `failure` once it is too much. */
void xp_vm_charge(struct xp_vm *vm, uint64_t cost_ns);

/* As xp_vm_read(), for a pointer, which is 0 if it fails. */
uint64_t xp_vm_word(struct xp_vm *vm, uint64_t address);

/* A function's number, from 1, which holds until forget(). Also within an inspection. */
static inline uint32_t xp_vm_function(const struct xp_vm *vm, const char *name, const char *file,
				      uint32_t first_line)
{
	return xp_function_table_add(vm->functions->functions, name, file, first_line);
}

/* `line` is 0 if it is unknown. */
static inline struct xp_frame xp_vm_frame(const struct xp_vm *vm, uint32_t function, uint32_t line)
{
	return (struct xp_frame){ vm->functions,
				  (uint64_t)function * XP_FUNCTION_LINES +
					  (line < XP_FUNCTION_LINES ? line : 0),
				  .kind = XP_FRAME_RUNTIME };
}

/* Stands for a function that cannot be named. `reason` is static, as "its code had been freed". */
struct xp_frame xp_vm_unknown_frame(const struct xp_vm *vm, const char *reason);

/* Whether a frame is in the runtime's own binary. */
static inline bool xp_vm_owns(const struct xp_vm *vm, const struct xp_frame *frame)
{
	return frame->image == vm->binary;
}

/* `model` has the first group of fields, and `binary`, which owns the facts, and the hooks. */
struct xp_vm *xp_vm_new(struct xp_vm model);

/* Has the runtime forget all that it has learnt. Not while it is lent. */
void xp_vm_forget(struct xp_vm *vm);

/* Also while it is lent. */
void xp_vm_free(struct xp_vm *vm);

/* Gives it its family's functions, if it has forgotten its own. Comes before each use. */
void xp_vm_prepare(struct xp_vm *vm);

/* Drops the images, once the runtime has freed its state. */
void xp_vm_family_clear(struct xp_vm_family *family);

#endif
