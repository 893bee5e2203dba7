#include "daemon/stack/runtime/hotspot/blobs.h"

#include "libbase/clock.h"

/* Code that is gone so soon after it ran shows that the JVM is short of room for it. */
#define SHORT_LIFE_NS XP_SECOND

enum {
	MOST_HOPS = 4096,
	FREE_SEGMENT = 0xff,
	MOST_FRAME_WORDS = 1 << 20,
	BYTES_BESIDE_BLOB = 48,
};

void xp_jvm_blobs_clear(struct xp_jvm_blobs *blobs)
{
	g_clear_pointer(&blobs->by_address, g_hash_table_unref);
	g_clear_pointer(&blobs->all, g_ptr_array_unref);
}

size_t xp_jvm_blobs_bytes(const struct xp_jvm_blobs *blobs)
{
	return blobs->all ? blobs->all->len * (sizeof(struct xp_jvm_blob) + BYTES_BESIDE_BLOB) : 0;
}

static uint64_t find_in_heap(struct xp_jvm_layout *jvm, const struct xp_jvm_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->whole.start) >> heap->segment_shift;

	for (int i = 0; i < MOST_HOPS; i++) {
		uint64_t back = xp_jvm_number(&jvm->memory, heap->segment_map + segment, 1);

		if (!back)
			return heap->whole.start + (segment << heap->segment_shift) +
			       jvm->at[JVM_BLOCK_SIZEOF];
		if (back == FREE_SEGMENT || back > segment)
			break;
		segment -= back;
	}
	return 0;
}

static uint64_t find(struct xp_jvm_layout *jvm, uint64_t pc)
{
	for (size_t i = 0; i < XP_JVM_HEAPS; i++)
		if (xp_jvm_is_in(jvm->heaps[i].whole, pc))
			return find_in_heap(jvm, &jvm->heaps[i], pc);
	return 0;
}

static bool is_used(struct xp_jvm_layout *jvm, uint64_t blob)
{
	return xp_jvm_get(jvm, blob - jvm->at[JVM_BLOCK_SIZEOF], JVM_BLOCK_USED);
}

static enum xp_jvm_blob_kind kind_of(const char *name)
{
	if (g_str_equal(name, "nmethod"))
		return XP_JVM_COMPILED;
	if (g_str_equal(name, "native nmethod"))
		return XP_JVM_NATIVE_WRAPPER;
	if (strstr(name, "I2C"))
		return XP_JVM_ADAPTERS;
	return strstr(name, "ontinuation") ? XP_JVM_CONTINUATION_STUBS : XP_JVM_STUBS;
}

static struct xp_jvm_blob read_blob(const struct xp_jvm_query *query, uint64_t address)
{
	struct xp_jvm_layout *jvm = query->jvm;
	uint64_t words = xp_jvm_get(jvm, address, JVM_BLOB_FRAME_WORDS);
	struct xp_jvm_blob blob = {
		{ address, xp_jvm_get(jvm, address, JVM_BLOB_SIZE) },
		xp_jvm_get(jvm, address, JVM_BLOB_NAME),
		.frame_bytes = words < MOST_FRAME_WORDS ? (uint32_t)(words * sizeof(words)) : 0,
		.since_ns = query->activity->code_since_ns,
		.checked_ns = query->activity->looked_ns,
		.found_ns = query->activity->looked_ns,
		.used_ns = query->sample_ns,
	};

	blob.kind = kind_of(xp_jvm_text(&jvm->memory, blob.name).text);
	if (blob.kind == XP_JVM_COMPILED || blob.kind == XP_JVM_NATIVE_WRAPPER)
		blob.compile_id = (uint32_t)xp_jvm_get(jvm, address, JVM_NMETHOD_ID);
	return blob;
}

/* Whether it is there now. If the JVM cannot be read, it is left as it was. */
static bool check(struct xp_jvm_blob *blob, const struct xp_jvm_query *query)
{
	struct xp_jvm_activity *activity = query->activity;
	struct xp_jvm_layout *jvm = query->jvm;
	uint64_t address = blob->whole.start;
	bool is_same =
		is_used(jvm, address) && xp_jvm_get(jvm, address, JVM_BLOB_NAME) == blob->name &&
		xp_jvm_get(jvm, address, JVM_BLOB_SIZE) == blob->whole.size &&
		(!blob->compile_id || xp_jvm_get(jvm, address, JVM_NMETHOD_ID) == blob->compile_id);

	if (blob->is_gone || !xp_jvm_is_readable(&jvm->memory))
		return false;
	if (is_same)
		blob->checked_ns = activity->looked_ns;
	else if (activity->looked_ns < blob->checked_ns + SHORT_LIFE_NS)
		activity->code_since_ns = activity->looked_ns;
	blob->is_gone = !is_same;
	blob->used_ns = query->sample_ns;
	return is_same;
}

bool xp_jvm_blob_lasts(struct xp_jvm_blob *blob, const struct xp_jvm_query *query)
{
	const struct xp_jvm_activity *activity = query->activity;

	if (!blob->is_gone && blob->used_ns >= activity->code_stays_ns)
		blob->checked_ns = activity->looked_ns;
	if (query->sample_ns <= blob->checked_ns || check(blob, query))
		return true;
	return !blob->is_gone && query->jvm->memory.is_open &&
	       xp_jvm_activity_vouches(activity, blob->checked_ns, query->sample_ns);
}

struct xp_jvm_blob *xp_jvm_blob_at(struct xp_jvm_blobs *blobs, const struct xp_jvm_query *query,
				   uint64_t pc)
{
	uint64_t address = find(query->jvm, pc);
	struct xp_jvm_blob *blob, found;

	if (!address || !is_used(query->jvm, address))
		return NULL;
	if (!blobs->all) {
		blobs->by_address = g_hash_table_new(g_int64_hash, g_int64_equal);
		blobs->all = g_ptr_array_new_with_free_func(g_free);
	}

	blob = g_hash_table_lookup(blobs->by_address, &address);
	if (!blob || !check(blob, query)) {
		found = read_blob(query, address);
		if (!xp_jvm_is_readable(&query->jvm->memory))
			return NULL;
		blob = g_memdup2(&found, sizeof(found));
		g_ptr_array_add(blobs->all, blob);
		g_hash_table_add(blobs->by_address, blob);
	}
	return xp_jvm_is_in(blob->whole, pc) ? blob : NULL;
}

struct xp_jvm_nmethod xp_jvm_nmethod_read(struct xp_jvm_layout *jvm, uint64_t blob)
{
	uint64_t pcs = xp_jvm_get(jvm, blob, JVM_NMETHOD_PCS), data, scopes;
	uint64_t metadata = blob + xp_jvm_get(jvm, blob, JVM_NMETHOD_METADATA);

	if (jvm->width[JVM_NMETHOD_SCOPES])
		return (struct xp_jvm_nmethod){
			xp_jvm_get(jvm, blob, JVM_BLOB_CODE),
			xp_jvm_get(jvm, blob, JVM_NMETHOD_SCOPES),
			metadata,
			{ blob + pcs, xp_jvm_get(jvm, blob, JVM_NMETHOD_PCS_END) - pcs },
			{ xp_jvm_get(jvm, blob, JVM_NMETHOD_DEOPT),
			  xp_jvm_get(jvm, blob, JVM_NMETHOD_HANDLE_DEOPT) },
		};
	data = xp_jvm_get(jvm, blob, JVM_NMETHOD_IMMUTABLE);
	scopes = xp_jvm_get(jvm, blob, JVM_NMETHOD_SCOPES_OFFSET);
	if (jvm->width[JVM_NMETHOD_METADATA])
		metadata += xp_jvm_get(jvm, blob, JVM_BLOB_DATA_OFFSET);
	else
		metadata = xp_jvm_get(jvm, blob, JVM_BLOB_MUTABLE) +
			   xp_jvm_get(jvm, blob, JVM_BLOB_RELOCATION_SIZE);
	return (struct xp_jvm_nmethod){
		blob + xp_jvm_get(jvm, blob, JVM_BLOB_CODE_OFFSET),
		data + scopes,
		metadata,
		{ data + pcs, scopes - pcs },
		{ blob + xp_jvm_get(jvm, blob, JVM_NMETHOD_DEOPT_OFFSET),
		  blob + xp_jvm_get(jvm, blob, JVM_NMETHOD_HANDLE_DEOPT_OFFSET) },
	};
}
