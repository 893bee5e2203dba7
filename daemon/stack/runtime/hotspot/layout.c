#include "daemon/stack/runtime/hotspot/layout.h"

enum {
	MOST_ENTRIES = 4096, /* of a table; they have about 1,000 */
	OLDEST_VERSION = 11,
	FIRST_OPTIONAL = JVM_CLASS_SOURCE,
};

const char *const xp_jvm_exports[JVM_EXPORT_COUNT] = {
	[JVM_STRUCTS] = "gHotSpotVMStructs",
	[JVM_STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[JVM_STRUCT_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[JVM_STRUCT_FIELD] = "gHotSpotVMStructEntryFieldNameOffset",
	[JVM_STRUCT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
	[JVM_STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[JVM_STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[JVM_TYPES] = "gHotSpotVMTypes",
	[JVM_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[JVM_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[JVM_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

const struct xp_jvm_field_name xp_jvm_field_names[] = {
	{ JVM_VERSION, "Abstract_VM_Version", "_vm_major_version" },
	{ JVM_CODE_LOW, "CodeCache", "_low_bound" },
	{ JVM_CODE_HIGH, "CodeCache", "_high_bound" },
	{ JVM_CODE_HEAPS, "CodeCache", "_heaps" },
	{ JVM_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address" },
	{ JVM_INTERPRETER, "AbstractInterpreter", "_code" },
	{ JVM_QUEUE_START, "StubQueue", "_stub_buffer" },
	{ JVM_QUEUE_SIZE, "StubQueue", "_buffer_limit" },
	{ JVM_ARRAY_LENGTH, "GrowableArrayBase", "_len" },
	{ JVM_ARRAY_LENGTH, "GenericGrowableArray", "_len" },
	{ JVM_ARRAY_DATA, "GrowableArray<int>", "_data" },
	{ JVM_HEAP_MEMORY, "CodeHeap", "_memory" },
	{ JVM_HEAP_SEGMENTS, "CodeHeap", "_segmap" },
	{ JVM_HEAP_SHIFT, "CodeHeap", "_log2_segment_size" },
	{ JVM_SPACE_LOW, "VirtualSpace", "_low" },
	{ JVM_SPACE_HIGH, "VirtualSpace", "_high_boundary" },
	{ JVM_BLOCK_USED, "HeapBlock::Header", "_used" },
	{ JVM_BLOCK_SIZEOF, "HeapBlock", NULL },
	{ JVM_BLOB_NAME, "CodeBlob", "_name" },
	{ JVM_BLOB_SIZE, "CodeBlob", "_size" },
	{ JVM_BLOB_FRAME_WORDS, "CodeBlob", "_frame_size" },
	{ JVM_BLOB_CODE, "CodeBlob", "_code_begin" },
	{ JVM_BLOB_CODE_OFFSET, "CodeBlob", "_code_offset" },
	{ JVM_BLOB_DATA_OFFSET, "CodeBlob", "_data_offset" },
	{ JVM_BLOB_MUTABLE, "CodeBlob", "_mutable_data" },
	{ JVM_BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size" },
	{ JVM_NMETHOD_METHOD, "nmethod", "_method" },
	{ JVM_NMETHOD_METHOD, "CompiledMethod", "_method" },
	{ JVM_NMETHOD_ID, "nmethod", "_compile_id" },
	{ JVM_NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset" },
	{ JVM_NMETHOD_STUBS, "nmethod", "_stub_offset" },
	{ JVM_NMETHOD_PCS, "nmethod", "_scopes_pcs_offset" },
	{ JVM_NMETHOD_PCS_END, "nmethod", "_dependencies_offset" },
	{ JVM_NMETHOD_METADATA, "nmethod", "_metadata_offset" },
	{ JVM_NMETHOD_IMMUTABLE, "nmethod", "_immutable_data" },
	{ JVM_NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin" },
	{ JVM_NMETHOD_SCOPES_OFFSET, "nmethod", "_scopes_data_offset" },
	{ JVM_NMETHOD_DEOPT, "CompiledMethod", "_deopt_handler_begin" },
	{ JVM_NMETHOD_DEOPT_OFFSET, "nmethod", "_deopt_handler_offset" },
	{ JVM_NMETHOD_HANDLE_DEOPT, "CompiledMethod", "_deopt_mh_handler_begin" },
	{ JVM_NMETHOD_HANDLE_DEOPT_OFFSET, "nmethod", "_deopt_mh_handler_offset" },
	{ JVM_PC_OFFSET, "PcDesc", "_pc_offset" },
	{ JVM_PC_SCOPE, "PcDesc", "_scope_decode_offset" },
	{ JVM_PC_SIZEOF, "PcDesc", NULL },
	{ JVM_METHOD_CONST, "Method", "_constMethod" },
	{ JVM_CONST_POOL, "ConstMethod", "_constants" },
	{ JVM_CONST_WORDS, "ConstMethod", "_constMethod_size" },
	{ JVM_CONST_FLAGS, "ConstMethod", "_flags._flags" },
	{ JVM_CONST_FLAGS, "ConstMethod", "_flags" },
	{ JVM_CONST_CODE_SIZE, "ConstMethod", "_code_size" },
	{ JVM_CONST_NAME, "ConstMethod", "_name_index" },
	{ JVM_CONST_SIZEOF, "ConstMethod", NULL },
	{ JVM_POOL_CLASS, "ConstantPool", "_pool_holder" },
	{ JVM_POOL_CACHE, "ConstantPool", "_cache" },
	{ JVM_POOL_SOURCE, "ConstantPool", "_source_file_name_index" },
	{ JVM_POOL_SIZEOF, "ConstantPool", NULL },
	{ JVM_CACHE_POOL, "ConstantPoolCache", "_constant_pool" },
	{ JVM_CLASS_NAME, "Klass", "_name" },
	{ JVM_CLASS_SOURCE, "InstanceKlass", "_source_file_name_index" },
	{ JVM_SYMBOL_LENGTH, "Symbol", "_length" },
	{ JVM_SYMBOL_BODY, "Symbol", "_body" },
	{ JVM_JAVA_HEAP, "Universe", "_collectedHeap" },
	{ JVM_COLLECTIONS, "CollectedHeap", "_total_collections" },
	{ JVM_IS_COLLECTING, "CollectedHeap", "_is_stw_gc_active" },
	{ JVM_IS_COLLECTING, "CollectedHeap", "_is_gc_active" },
	{ JVM_COUNTERS, "PerfMemory", "_start" },
	{ JVM_COUNTERS_END, "PerfMemory", "_top" },
	{ JVM_FLAGS, "JVMFlag", "flags" },
	{ JVM_FLAG_COUNT, "JVMFlag", "numFlags" },
	{ JVM_FLAG_NAME, "JVMFlag", "_name" },
	{ JVM_FLAG_VALUE, "JVMFlag", "_addr" },
	{ JVM_FLAG_SIZEOF, "JVMFlag", NULL },
	{ JVM_FIELD_COUNT, NULL, NULL },
};

/* Versions differ in the types of some fields. */
static uint8_t width_of(const char *type)
{
	static const char *const twos[] = { "u2", "unsigned short", "uint16_t", NULL };
	static const char *const fours[] = { "u4", "int", "unsigned int", "uint32_t", NULL };

	if (g_str_equal(type, "bool"))
		return 1;
	return g_strv_contains(twos, type) ? 2 : g_strv_contains(fours, type) ? 4 : 8;
}

static struct xp_jvm_text text_at(struct xp_jvm_layout *jvm, uint64_t pointer)
{
	return xp_jvm_text(&jvm->memory, xp_jvm_word(&jvm->memory, pointer));
}

static void read_struct_entry(struct xp_jvm_layout *jvm, const uint64_t *table, uint64_t entry)
{
	struct xp_jvm_text type = text_at(jvm, entry + table[JVM_STRUCT_TYPE]);

	for (const struct xp_jvm_field_name *row = xp_jvm_field_names; row->type; row++) {
		if (!row->name || !g_str_equal(row->type, type.text) ||
		    !g_str_equal(row->name, text_at(jvm, entry + table[JVM_STRUCT_FIELD]).text))
			continue;
		/* One of the two is 0. */
		jvm->at[row->field] = xp_jvm_word(&jvm->memory, entry + table[JVM_STRUCT_OFFSET]) +
				      xp_jvm_word(&jvm->memory, entry + table[JVM_STRUCT_ADDRESS]);
		jvm->width[row->field] =
			width_of(text_at(jvm, entry + table[JVM_STRUCT_FIELD_TYPE]).text);
	}
}

static void read_type_entry(struct xp_jvm_layout *jvm, const uint64_t *table, uint64_t entry)
{
	struct xp_jvm_text type = text_at(jvm, entry + table[JVM_TYPE_NAME]);

	for (const struct xp_jvm_field_name *row = xp_jvm_field_names; row->type; row++) {
		if (row->name || !g_str_equal(row->type, type.text))
			continue;
		jvm->at[row->field] = xp_jvm_word(&jvm->memory, entry + table[JVM_TYPE_SIZE]);
		jvm->width[row->field] = jvm->at[row->field] > 0;
	}
}

static void read_tables(struct xp_jvm_layout *jvm, const uint64_t *exports)
{
	struct xp_jvm_memory *memory = &jvm->memory;
	uint64_t table[JVM_EXPORT_COUNT], entry;

	for (size_t i = 0; i < JVM_EXPORT_COUNT; i++)
		table[i] = xp_jvm_word(memory, memory->vm->bias + exports[i]);
	entry = table[JVM_STRUCTS];
	for (int i = 0; i < MOST_ENTRIES && xp_jvm_word(memory, entry + table[JVM_STRUCT_TYPE]);
	     i++, entry += table[JVM_STRUCT_STRIDE])
		read_struct_entry(jvm, table, entry);
	entry = table[JVM_TYPES];
	for (int i = 0; i < MOST_ENTRIES && xp_jvm_word(memory, entry + table[JVM_TYPE_NAME]);
	     i++, entry += table[JVM_TYPE_STRIDE])
		read_type_entry(jvm, table, entry);
}

static bool has_all(const struct xp_jvm_layout *jvm, int first, int last)
{
	return !memchr(jvm->width + first, 0, (size_t)(last - first) + 1);
}

static bool has_every_part(const struct xp_jvm_layout *jvm)
{
	return has_all(jvm, 0, FIRST_OPTIONAL - 1) &&
	       (jvm->width[JVM_CLASS_SOURCE] || jvm->width[JVM_POOL_SOURCE]) &&
	       (has_all(jvm, JVM_BLOB_CODE, JVM_NMETHOD_PCS_END) ||
		has_all(jvm, JVM_BLOB_CODE_OFFSET, JVM_NMETHOD_DEOPT_OFFSET)) &&
	       (jvm->width[JVM_NMETHOD_METADATA] ||
		has_all(jvm, JVM_BLOB_MUTABLE, JVM_BLOB_RELOCATION_SIZE));
}

static bool has_flag(struct xp_jvm_layout *jvm, const char *name)
{
	uint64_t flag = xp_jvm_get(jvm, 0, JVM_FLAGS), count = xp_jvm_get(jvm, 0, JVM_FLAG_COUNT);

	for (uint64_t i = 0; i < MIN(count, MOST_ENTRIES); i++, flag += jvm->at[JVM_FLAG_SIZEOF])
		if (g_str_equal(text_at(jvm, flag + jvm->at[JVM_FLAG_NAME]).text, name))
			return xp_jvm_number(&jvm->memory, xp_jvm_get(jvm, flag, JVM_FLAG_VALUE),
					     1);
	return false;
}

static void read_heaps(struct xp_jvm_layout *jvm)
{
	uint64_t array = xp_jvm_get(jvm, 0, JVM_CODE_HEAPS),
		 count = xp_jvm_get(jvm, array, JVM_ARRAY_LENGTH);
	uint64_t heaps = xp_jvm_get(jvm, array, JVM_ARRAY_DATA);

	for (uint64_t i = 0; i < MIN(count, XP_JVM_HEAPS); i++) {
		uint64_t heap = xp_jvm_word(&jvm->memory, heaps + i * sizeof(heap));
		uint64_t space = heap + jvm->at[JVM_HEAP_MEMORY],
			 low = xp_jvm_get(jvm, space, JVM_SPACE_LOW);

		jvm->heaps[i] = (struct xp_jvm_heap){
			{ low, xp_jvm_get(jvm, space, JVM_SPACE_HIGH) - low },
			xp_jvm_get(jvm, heap + jvm->at[JVM_HEAP_SEGMENTS], JVM_SPACE_LOW),
			xp_jvm_get(jvm, heap, JVM_HEAP_SHIFT) % 64,
		};
	}
}

void xp_jvm_layout_find_interpreter(struct xp_jvm_layout *jvm)
{
	uint64_t queue = xp_jvm_get(jvm, 0, JVM_INTERPRETER);
	struct xp_jvm_range code = { xp_jvm_get(jvm, queue, JVM_QUEUE_START),
				     xp_jvm_get(jvm, queue, JVM_QUEUE_SIZE) };

	if (xp_jvm_is_readable(&jvm->memory))
		jvm->interpreter = code;
}

enum xp_jvm_fit xp_jvm_layout_read(struct xp_jvm_layout *jvm,
				   const uint64_t exports[JVM_EXPORT_COUNT])
{
	if (!has_every_part(jvm))
		read_tables(jvm, exports);
	if (!xp_jvm_is_readable(&jvm->memory))
		memset(jvm->width, 0, sizeof(jvm->width));
	/* Constructors fill in the tables, and the interpreter is made before any Java runs. */
	jvm->version = (unsigned)xp_jvm_get(jvm, 0, JVM_VERSION);
	if (!jvm->version || (jvm->width[JVM_INTERPRETER] && !xp_jvm_get(jvm, 0, JVM_INTERPRETER)))
		return XP_JVM_STARTING;
	if (jvm->version < OLDEST_VERSION || !has_every_part(jvm))
		return XP_JVM_UNKNOWN_VERSION;
	xp_jvm_layout_find_interpreter(jvm);
	jvm->code_cache.start = xp_jvm_get(jvm, 0, JVM_CODE_LOW);
	jvm->code_cache.size = xp_jvm_get(jvm, 0, JVM_CODE_HIGH) - jvm->code_cache.start;
	read_heaps(jvm);
	jvm->call_stub_return = xp_jvm_get(jvm, 0, JVM_CALL_STUB_RETURN);
	jvm->describes_every_pc = has_flag(jvm, "DebugNonSafepoints");
	return xp_jvm_is_readable(&jvm->memory) ? XP_JVM_FITS : XP_JVM_STARTING;
}
