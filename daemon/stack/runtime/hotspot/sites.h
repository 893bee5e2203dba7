/* A site is an address in a blob: which methods run there, and how its frame is left. */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_SITES_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_SITES_H

#include "daemon/stack/runtime/hotspot/way_out.h"

enum xp_jvm_site_kind {
	XP_JVM_NO_CALL,
	XP_JVM_PLAIN_CALL,     /* one ends here, but the JVM cannot stop a thread in it */
	XP_JVM_DESCRIBED_CALL, /* by a PcDesc, as every call of a Java method is */
	XP_JVM_DEOPT_HANDLER,  /* the frame has the true return address, at `original_pc_at` */
};

/* A method that runs at a site. */
struct xp_jvm_scope {
	uint32_t function; /* 0 if it cannot be named */
	uint32_t line;
};

struct xp_jvm_site {
	struct xp_jvm_blob *blob;
	struct xp_jvm_way_out way_out;
	uint32_t original_pc_at;
	uint32_t first_scope; /* the innermost */
	uint16_t scope_count;
	uint8_t kind;
};

/* A zeroed one is empty. */
struct xp_jvm_sites {
	struct xp_jvm_blobs blobs;
	struct xp_interner addresses;
	GArray *known;	/* struct xp_jvm_site, by the number of the address */
	GArray *scopes; /* struct xp_jvm_scope */
};

void xp_jvm_sites_clear(struct xp_jvm_sites *sites);
size_t xp_jvm_sites_bytes(const struct xp_jvm_sites *sites);

/* Its blob is NULL if there is none, or that cannot be told. */
struct xp_jvm_site xp_jvm_site_at(struct xp_jvm_sites *sites, const struct xp_jvm_query *query,
				  uint64_t pc, bool is_return);

#endif
