#include "daemon/stack/runtime/hotspot/sites.h"

enum {
	MOST_SCOPES = 256,
	SCOPE_BYTES = 15, /* the caller's scope, the method and the bytecode, each in up to 5 */
};

void xp_jvm_sites_clear(struct xp_jvm_sites *sites)
{
	xp_jvm_blobs_clear(&sites->blobs);
	xp_interner_clear(&sites->addresses);
	g_clear_pointer(&sites->known, g_array_unref);
	g_clear_pointer(&sites->scopes, g_array_unref);
}

size_t xp_jvm_sites_bytes(const struct xp_jvm_sites *sites)
{
	return xp_jvm_blobs_bytes(&sites->blobs) +
	       sites->addresses.capacity *
		       (sizeof(struct xp_jvm_site) + 2 * sizeof(struct xp_key)) +
	       (sites->scopes ? sites->scopes->len * sizeof(struct xp_jvm_scope) : 0);
}

/* The address of the first PcDesc for `pc` or a later one; 0 if there is none. */
static uint64_t find_pc_desc(struct xp_jvm_layout *jvm, const struct xp_jvm_nmethod *nmethod,
			     uint64_t pc)
{
	uint64_t size = jvm->at[JVM_PC_SIZEOF], low = 0, high = nmethod->pc_descs.size / size;
	uint64_t found = 0;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2,
			 at = nmethod->pc_descs.start + middle * size;

		if ((int32_t)xp_jvm_get(jvm, at, JVM_PC_OFFSET) < (int64_t)(pc - nmethod->code)) {
			low = middle + 1;
		} else {
			high = middle;
			found = at;
		}
	}
	return found;
}

static void add_scope(GArray *scopes, const struct xp_jvm_query *query,
		      const struct xp_jvm_blob *blob, uint64_t address, const uint32_t *bytecode)
{
	const struct xp_jvm_method *method = xp_jvm_method_kept_at(query, address, blob->found_ns);
	struct xp_jvm_scope scope = { method ? method->function : 0, 0 };

	if (method)
		scope.line = bytecode ? xp_jvm_method_line(query->methods, method, *bytecode) :
					method->only_line;
	g_array_append_val(scopes, scope);
}

/* False unless they end with the method that the blob is for. */
static bool add_inlined(GArray *scopes, const struct xp_jvm_query *query,
			const struct xp_jvm_blob *blob, const struct xp_jvm_nmethod *nmethod,
			uint64_t pc_desc, uint64_t outermost)
{
	struct xp_jvm_layout *jvm = query->jvm;
	uint64_t offset = xp_jvm_get(jvm, pc_desc, JVM_PC_SCOPE), method = 0;

	for (int i = 0; offset && i < MOST_SCOPES; i++) {
		uint8_t bytes[SCOPE_BYTES];
		struct xp_cursor cursor = xp_cursor_over(bytes, sizeof(bytes));
		uint32_t index, bytecode;

		xp_jvm_read(&jvm->memory, nmethod->scopes + offset, bytes, sizeof(bytes));
		offset = xp_jvm_unsigned5(&cursor, jvm->version);
		/* Both count from 1, and the bytecode 0 stands for the method's entry. */
		index = xp_jvm_unsigned5(&cursor, jvm->version) - 1;
		bytecode = xp_jvm_unsigned5(&cursor, jvm->version);
		bytecode -= bytecode > 0;
		method = xp_jvm_word(&jvm->memory, nmethod->metadata + index * sizeof(method));
		add_scope(scopes, query, blob, method, &bytecode);
	}
	return !offset && method == outermost;
}

static void describe_nmethod(struct xp_jvm_site *site, GArray *scopes,
			     const struct xp_jvm_query *query, uint64_t pc, bool is_return)
{
	struct xp_jvm_layout *jvm = query->jvm;
	uint64_t blob = site->blob->whole.start, method = xp_jvm_get(jvm, blob, JVM_NMETHOD_METHOD);
	struct xp_jvm_nmethod nmethod = xp_jvm_nmethod_read(jvm, blob);
	uint64_t pc_desc = 0;

	/* A method's calls may pass through stubs at its end, which are no further call of it. */
	if (!is_return && site->blob->kind == XP_JVM_COMPILED &&
	    pc >= blob + xp_jvm_get(jvm, blob, JVM_NMETHOD_STUBS))
		return;
	if (site->blob->kind == XP_JVM_COMPILED && (is_return || jvm->describes_every_pc))
		pc_desc = find_pc_desc(jvm, &nmethod, pc + !is_return);
	if (is_return && (pc == nmethod.deopt_handlers[0] || pc == nmethod.deopt_handlers[1])) {
		site->kind = XP_JVM_DEOPT_HANDLER;
		site->original_pc_at = (uint32_t)xp_jvm_get(jvm, blob, JVM_NMETHOD_ORIGINAL_PC);
	} else if (is_return && pc_desc &&
		   nmethod.code + xp_jvm_get(jvm, pc_desc, JVM_PC_OFFSET) == pc) {
		site->kind = XP_JVM_DESCRIBED_CALL;
	} else if (!jvm->describes_every_pc) {
		/* The code between two safepoints may come from any of the inlined methods. */
		pc_desc = 0;
	}
	if (!pc_desc || !add_inlined(scopes, query, site->blob, &nmethod, pc_desc, method)) {
		g_array_set_size(scopes, site->first_scope);
		add_scope(scopes, query, site->blob, method, NULL);
	}
	site->scope_count = (uint16_t)(scopes->len - site->first_scope);
}

static struct xp_jvm_site describe(struct xp_jvm_sites *sites, const struct xp_jvm_query *query,
				   uint64_t pc, bool is_return)
{
	struct xp_jvm_memory *memory = &query->jvm->memory;
	struct xp_jvm_site site = { xp_jvm_blob_at(&sites->blobs, query, pc),
				    .first_scope = sites->scopes->len };

	if (!site.blob)
		return site;
	if (site.blob->compile_id)
		describe_nmethod(&site, sites->scopes, query, pc, is_return);
	if (site.kind == XP_JVM_NO_CALL && is_return && xp_jvm_follows_call(memory, pc))
		site.kind = XP_JVM_PLAIN_CALL;
	/* With every pc described, a call that has saved registers first may have a PcDesc too. */
	if (site.blob->compile_id ?
		    site.kind == XP_JVM_DESCRIBED_CALL && !query->jvm->describes_every_pc :
		    is_return && site.blob->frame_bytes)
		site.way_out = xp_jvm_usual_way_out(site.blob);
	else
		site.way_out = xp_jvm_way_out(memory, site.blob, pc);
	return site;
}

struct xp_jvm_site xp_jvm_site_at(struct xp_jvm_sites *sites, const struct xp_jvm_query *query,
				  uint64_t pc, bool is_return)
{
	uint32_t number = xp_interner_find(&sites->addresses, pc, is_return);
	struct xp_jvm_site site;

	if (number != UINT32_MAX) {
		site = g_array_index(sites->known, struct xp_jvm_site, number);
		if (xp_jvm_blob_lasts(site.blob, query))
			return site;
	}
	if (!xp_jvm_is_readable(&query->jvm->memory))
		return (struct xp_jvm_site){ 0 };
	if (!sites->known) {
		sites->known = g_array_new(FALSE, FALSE, sizeof(site));
		sites->scopes = g_array_new(FALSE, FALSE, sizeof(struct xp_jvm_scope));
	}
	site = describe(sites, query, pc, is_return);
	if (!site.blob || !xp_jvm_is_readable(&query->jvm->memory))
		return (struct xp_jvm_site){ 0 };
	number = xp_intern(&sites->addresses, pc, is_return);
	g_array_set_size(sites->known, sites->addresses.count);
	return g_array_index(sites->known, struct xp_jvm_site, number) = site;
}
