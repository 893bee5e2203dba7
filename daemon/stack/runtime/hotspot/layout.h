/* Where a JVM keeps what, from the tables of its own C++ types that it exports for debuggers. */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_LAYOUT_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_LAYOUT_H

#include "daemon/stack/runtime/hotspot/memory.h"

/* layout.c has HotSpot's name for each. */
enum xp_jvm_field {
	JVM_VERSION,
	JVM_CODE_LOW,
	JVM_CODE_HIGH,
	JVM_CODE_HEAPS,
	JVM_CALL_STUB_RETURN,
	JVM_INTERPRETER,
	JVM_QUEUE_START,
	JVM_QUEUE_SIZE,
	JVM_ARRAY_LENGTH,
	JVM_ARRAY_DATA,
	JVM_HEAP_MEMORY,
	JVM_HEAP_SEGMENTS,
	JVM_HEAP_SHIFT,
	JVM_SPACE_LOW,
	JVM_SPACE_HIGH,
	JVM_BLOCK_USED,
	JVM_BLOCK_SIZEOF,
	JVM_BLOB_NAME,
	JVM_BLOB_SIZE,
	JVM_BLOB_FRAME_WORDS,
	JVM_NMETHOD_METHOD,
	JVM_NMETHOD_ID,
	JVM_NMETHOD_ORIGINAL_PC,
	JVM_NMETHOD_STUBS,
	JVM_NMETHOD_PCS,
	JVM_PC_OFFSET,
	JVM_PC_SCOPE,
	JVM_PC_SIZEOF,
	JVM_METHOD_CONST,
	JVM_CONST_POOL,
	JVM_CONST_WORDS,
	JVM_CONST_FLAGS,
	JVM_CONST_CODE_SIZE,
	JVM_CONST_NAME,
	JVM_CONST_SIZEOF,
	JVM_POOL_CLASS,
	JVM_POOL_CACHE,
	JVM_POOL_SIZEOF,
	JVM_CACHE_POOL,
	JVM_CLASS_NAME,
	JVM_SYMBOL_LENGTH,
	JVM_SYMBOL_BODY,
	JVM_JAVA_HEAP,
	JVM_COLLECTIONS,
	JVM_IS_COLLECTING,
	JVM_COUNTERS,
	JVM_COUNTERS_END,
	JVM_FLAGS,
	JVM_FLAG_COUNT,
	JVM_FLAG_NAME,
	JVM_FLAG_VALUE,
	JVM_FLAG_SIZEOF,

	/* The rest depend on the version. Up to 14; and from 15. */
	JVM_CLASS_SOURCE,
	JVM_POOL_SOURCE,

	/* Up to 22. */
	JVM_BLOB_CODE,
	JVM_NMETHOD_SCOPES,
	JVM_NMETHOD_DEOPT,
	JVM_NMETHOD_HANDLE_DEOPT,
	JVM_NMETHOD_PCS_END,

	/* From 23. */
	JVM_BLOB_CODE_OFFSET,
	JVM_BLOB_DATA_OFFSET,
	JVM_NMETHOD_IMMUTABLE,
	JVM_NMETHOD_SCOPES_OFFSET,
	JVM_NMETHOD_DEOPT_OFFSET,
	JVM_NMETHOD_HANDLE_DEOPT_OFFSET,

	/* Up to 24; and from 25. */
	JVM_NMETHOD_METADATA,
	JVM_BLOB_MUTABLE,
	JVM_BLOB_RELOCATION_SIZE,

	JVM_FIELD_COUNT
};

/* The variables by which libjvm describes its tables. */
enum xp_jvm_export {
	JVM_STRUCTS,
	JVM_STRUCT_STRIDE,
	JVM_STRUCT_TYPE,
	JVM_STRUCT_FIELD,
	JVM_STRUCT_FIELD_TYPE,
	JVM_STRUCT_OFFSET,
	JVM_STRUCT_ADDRESS,
	JVM_TYPES,
	JVM_TYPE_STRIDE,
	JVM_TYPE_NAME,
	JVM_TYPE_SIZE,
	JVM_EXPORT_COUNT
};

extern const char *const xp_jvm_exports[JVM_EXPORT_COUNT];

/* The type, and the field or NULL for the type's size; then any other names. It ends with NULL. */
extern const struct xp_jvm_field_name {
	enum xp_jvm_field field;
	const char *type, *name;
} xp_jvm_field_names[];

struct xp_jvm_range {
	uint64_t start, size;
};

static inline bool xp_jvm_is_in(struct xp_jvm_range range, uint64_t address)
{
	return address - range.start < range.size;
}

enum {
	XP_JVM_HEAPS = 4
};

/* A part of the code cache. For each segment, a byte says how many to go back towards its block's
 * first. */
struct xp_jvm_heap {
	struct xp_jvm_range whole;
	uint64_t segment_map;
	unsigned segment_shift;
};

struct xp_jvm_layout {
	struct xp_jvm_memory memory;
	uint64_t at[JVM_FIELD_COUNT];	/* an offset, the address of a static field, or a size */
	uint8_t width[JVM_FIELD_COUNT]; /* in bytes; 0 if this JVM has no such field */

	unsigned version; /* major, as 17 */
	struct xp_jvm_range code_cache, interpreter;
	struct xp_jvm_heap heaps[XP_JVM_HEAPS];
	uint64_t call_stub_return; /* where a method that C++ has called returns to */
	bool describes_every_pc;   /* -XX:+DebugNonSafepoints */
};

enum xp_jvm_fit {
	XP_JVM_STARTING, /* or it could not be read; ask again */
	XP_JVM_FITS,
	XP_JVM_UNKNOWN_VERSION,
};

/* Fills it in, but for `memory`. Each export is given by its elf_vaddr. */
enum xp_jvm_fit xp_jvm_layout_read(struct xp_jvm_layout *jvm,
				   const uint64_t exports[JVM_EXPORT_COUNT]);

/* The JVM makes the interpreter's range smaller as it starts, before it runs any method. */
void xp_jvm_layout_find_interpreter(struct xp_jvm_layout *jvm);

/* A field's value; 0 if the JVM has none. `object` is 0 for a static one. */
static inline uint64_t xp_jvm_get(struct xp_jvm_layout *jvm, uint64_t object,
				  enum xp_jvm_field field)
{
	return xp_jvm_number(&jvm->memory, object + jvm->at[field], jvm->width[field]);
}

#endif
