/* A blob is one piece of a JVM's code cache: a compiled method (an nmethod), or some stubs. */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_BLOBS_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_BLOBS_H

#include "daemon/stack/runtime/hotspot/methods.h"

enum xp_jvm_blob_kind {
	XP_JVM_STUBS,
	XP_JVM_COMPILED,
	XP_JVM_NATIVE_WRAPPER, /* the nmethod of a native method */
	XP_JVM_ADAPTERS,       /* between the interpreter's calls and those of compiled code */
	XP_JVM_CONTINUATION_STUBS,
};

struct xp_jvm_blob {
	struct xp_jvm_range whole;
	uint64_t name;	      /* the address of its kind's */
	uint32_t compile_id;  /* which no other nmethod has had */
	uint32_t frame_bytes; /* with the return address; 0 if it does not say */
	enum xp_jvm_blob_kind kind;
	bool is_gone;
	uint64_t since_ns, checked_ns; /* it is known to have been there between these */
	uint64_t found_ns;	       /* when it was first read */
	uint64_t used_ns;	       /* the time of the sample that it was last checked for */
};

/* A zeroed one is empty. */
struct xp_jvm_blobs {
	GHashTable *by_address;
	GPtrArray *all; /* with those that are gone, which sites may still point to */
};

void xp_jvm_blobs_clear(struct xp_jvm_blobs *blobs);
size_t xp_jvm_blobs_bytes(const struct xp_jvm_blobs *blobs);

/* The one that holds an address now, or NULL. It lasts as long as `blobs`. */
struct xp_jvm_blob *xp_jvm_blob_at(struct xp_jvm_blobs *blobs, const struct xp_jvm_query *query,
				   uint64_t pc);

/* Whether it had not been freed by the time of the sample. */
bool xp_jvm_blob_lasts(struct xp_jvm_blob *blob, const struct xp_jvm_query *query);

/* Where the parts of an nmethod are. */
struct xp_jvm_nmethod {
	uint64_t code, scopes, metadata;
	struct xp_jvm_range pc_descs;
	uint64_t deopt_handlers[2];
};

struct xp_jvm_nmethod xp_jvm_nmethod_read(struct xp_jvm_layout *jvm, uint64_t blob);

#endif
