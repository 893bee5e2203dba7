/*
 * What a language's runtime adds to native unwinding and naming. Each is one folder here, and one
 * row in runtimes.c. It leaves NULL whatever it does not need.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_RUNTIME_H
#define XP_DAEMON_STACK_RUNTIME_RUNTIME_H

#include "daemon/source/bpf/object.h"
#include "daemon/stack/runtime/vm.h"
#include "daemon/stack/unwind/chain.h"
#include "daemon/system/tasks.h"
#include "libbinary/exports.h"
#include "libsession/writer.h"

/* Something that a process has mapped. */
struct xp_mapped {
	const struct xp_process *process;
	struct xp_ancestry ancestry;
	const struct xp_mapping_record *record; /* NULL for what it has inherited */
	struct xp_image *image; /* NULL for an announcement. A runtime may put in its own. */
};

/* What one flush has sampled, and so needs names. */
struct xp_name_request {
	const GArray *callers;	  /* struct xp_location */
	const GArray *rows;	  /* struct xp_row */
	struct xp_writer *writer; /* NULL while no segment can be written */
	uint64_t origin_ns;	  /* the start of the recording */
	bool ends_segment, ends_recording;
};

struct xp_runtime {
	/* What a binary tells. These may run on any thread. */
	bool (*detect)(const struct xp_binary *binary);
	xp_rule_table_opener *open_rules; /* is tried on every binary */
	bool needs_frame_pointers;	  /* from the kernel, beside a copy of the stack */

	/* Changes the native frames, which ended with `end`, and returns how they end now. */
	enum xp_walk_end (*frames)(struct xp_user_stack *stack, enum xp_walk_end end);

	/* What processes hold. One that has `open`, for a recording's `state`, has all below. */
	void *(*open)(struct xp_system *system);
	void (*close)(void *state);

	/* Whether a file is mapped only to announce it, and holds no code. */
	bool (*is_announcement)(const char *path);

	/* Sees each mapping. It follows the process by setting *attached, which starts as NULL. */
	void (*attach)(void *state, void **attached, struct xp_mapped *mapped);

	/* A process that it follows has forked. Returns what it attaches to the child, or NULL. */
	void *(*fork)(void *attached, const struct xp_process *child);

	/* See end() in tasks.h. With `for_good` it frees `attached`. */
	void (*detach)(void *attached, uint64_t ended_ns, bool for_good);

	/* Looks at its processes, unless it has within `rest_ns`. True to be called often. */
	bool (*poll)(void *state, uint64_t rest_ns);

	/* Hands what it has learnt to the writing thread, for one call of name(). */
	void (*flush)(void *state);

	/* On the writing thread: any image has its number in a segment; and a flush needs names. */
	void (*number_image)(void *state, uint32_t id, struct xp_image *image);
	void (*name)(void *state, const struct xp_name_request *request);

	/*
	 * Of one that has VMs (vm.h). examine() runs on any thread, once for each binary, and
	 * returns NULL for another's. If the facts always say what is `missing`, it needs none of
	 * the rest.
	 */
	struct xp_vm_facts *(*examine)(const struct xp_exports *exports);

	/* As frames(), for a stack that was copied. `reading` is NULL unless the sample has its
	 * own. */
	enum xp_walk_end (*vm_frames)(struct xp_vm *vm, const struct xp_reading *reading,
				      struct xp_user_stack *stack, enum xp_walk_end end);

	/* In its place, if the functions are never read: what is `missing` by now, or NULL. */
	const char *(*advise)(struct xp_vm *vm, const struct xp_user_stack *stack,
			      enum xp_walk_end end);

	/* Each frees the `state`, whose numbers of functions lapse. The first may run on any
	 * thread. */
	void (*forget)(struct xp_vm *vm);
	void (*forget_all)(struct xp_vm_family *family);

	/* Its BPF program (source/bpf/reader.bpf.h). order() is asked again after forget(). */
	const struct xp_bpf_object *reader;
	void (*order)(struct xp_vm *vm, uint64_t words[XP_ORDER_WORDS]);

	/*
	 * Within an inspection, while a thread is paused: appends what the reader would have. The
	 * VM is a copy with a state of its own (pause/paused_vms.h), and never sees vm_frames().
	 * `pthread` is the thread's pthread_t.
	 */
	void (*read_stopped)(struct xp_vm *vm, uint64_t pthread, GByteArray *reading);
};

extern const struct xp_runtime xp_runtime_go, xp_runtime_jit, xp_runtime_hotspot, xp_runtime_v8,
	xp_runtime_python, xp_runtime_others;

#endif
