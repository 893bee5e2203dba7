/* A made-up JVM, caught at instructions and moments that no real one can be stopped at. */
#include <unistd.h>

#include "tests/fuzz/fake_jvm.h"
#include "tests/unit/suites.h"

#define MAIN "app.App.main app/App.java:12;"
#define CALLERS "app.App$$Lambda.run :0;app.App.outer app/App.java:22;" MAIN
#define REPLACED "?the JVM freed code or classes between the sample and its reading;"

enum {
	RBP = 6,
	RSP = 7,
	RIP = 16,
	STATICS = 0x600,
	CODE = 0x1000,
	INTERPRETER = CODE + 0x10,
	SEGMENT_SHIFT = 9,
	SEGMENTS = 4,
	CODE_AT = 0x100,   /* in a blob */
	SCOPES_AT = 0x140, /* and so on */
	PCS_AT = 0x160,
	METADATA_AT = 0x180,
	FRAME_BYTES = 32,
	HEAP = CODE + (SEGMENTS << SEGMENT_SHIFT),
	NATIVE_CALLER = 0x7000000,
};

/* push %rbp; sub $16,%rsp; call; add $16,%rsp; pop %rbp; ret */
static const char method_code[] =
	"\x55\x48\x83\xec\x10\xe8\x00\x01\x00\x00\x48\x83\xc4\x10\x5d\xc3";
enum {
	RETURN_AT = 10,
	DEOPT_AT = 0x20
};

static struct fake_jvm jvm;
static unsigned version;
static uint64_t at[JVM_FIELD_COUNT], heap, leaf, outer, leaf_method, unloaded_classes;

static void put(uint64_t address, uint64_t word)
{
	fake_vm_write(&jvm.fake, address, &word, sizeof(word));
}

static void set(uint64_t object, enum xp_jvm_field field, uint64_t value)
{
	if (at[field])
		put(object + at[field], value);
}

static uint64_t allocate(size_t size)
{
	heap += (size + 7) & ~7UL;
	return heap - ((size + 7) & ~7UL);
}

static uint64_t add_text(const char *text)
{
	fake_vm_write(&jvm.fake, heap, text, strlen(text));
	return allocate(strlen(text) + 1);
}

static bool is_in_version(enum xp_jvm_field field)
{
	if (field >= JVM_BLOB_CODE && field <= JVM_NMETHOD_PCS_END)
		return version < 23;
	if (field >= JVM_BLOB_CODE_OFFSET && field <= JVM_NMETHOD_HANDLE_DEOPT_OFFSET)
		return version >= 23;
	if (field >= JVM_NMETHOD_METADATA)
		return (field == JVM_NMETHOD_METADATA) == (version < 25);
	return field != JVM_CLASS_SOURCE;
}

/* Every field is a word, and has an offset that no other of its object has. */
static uint64_t place_of(const struct xp_jvm_field_name *row)
{
	static const char *const statics[] = { "Abstract_VM_Version",
					       "CodeCache",
					       "StubRoutines",
					       "AbstractInterpreter",
					       "Universe",
					       "PerfMemory",
					       NULL };
	bool is_in_blob = row->field >= JVM_BLOB_NAME && row->field <= JVM_NMETHOD_PCS;
	uint64_t offset = 8;

	if (g_strv_contains(statics, row->type) || row->field == JVM_FLAGS ||
	    row->field == JVM_FLAG_COUNT)
		return STATICS + 8 * row->field;
	if (!row->name)
		return row->field == JVM_BLOCK_SIZEOF ? 16 : row->field == JVM_PC_SIZEOF ? 24 : 64;
	if (is_in_blob || row->field >= JVM_BLOB_CODE)
		return is_in_blob ? 8 * (row->field - JVM_BLOB_NAME + 1) :
				    8 * (row->field - JVM_BLOB_CODE + 10);
	for (const struct xp_jvm_field_name *other = xp_jvm_field_names; other < row; other++)
		offset += g_str_equal(other->type, row->type) ? 8 : 0;
	return row->field == JVM_ARRAY_DATA || row->field == JVM_HEAP_SEGMENTS ? offset + 16 :
	       row->field == JVM_HEAP_SHIFT				       ? 64 :
										 offset;
}

static void add_tables(void)
{
	uint64_t fields = allocate(32UL * (JVM_FIELD_COUNT + 1)), types = allocate(16UL * 8);
	const uint64_t exports[JVM_EXPORT_COUNT] = { fields, 32, 0, 8, 0, 16, 24, types, 16, 0, 8 };

	fake_vm_write(&jvm.fake, FAKE_JVM_EXPORTS, exports, sizeof(exports));
	memset(at, 0, sizeof(at));
	for (const struct xp_jvm_field_name *row = xp_jvm_field_names; row->type; row++) {
		uint64_t *entry = row->name ? &fields : &types;

		if (at[row->field] || !is_in_version(row->field))
			continue;
		at[row->field] = place_of(row);
		put(*entry, add_text(row->type));
		if (row->name)
			put(*entry + 8, add_text(row->name));
		put(*entry + (row->name ? 16 : 8), at[row->field]);
		*entry += row->name ? 32 : 16;
	}
}

static uint64_t add_symbol(const char *text)
{
	uint64_t symbol = allocate(at[JVM_SYMBOL_BODY]);

	set(symbol, JVM_SYMBOL_LENGTH, strlen(text));
	add_text(text);
	return symbol;
}

/* Its ten bytecodes have the line `line`, and from the fifth on the next but one. */
static uint64_t add_method(const char *class, const char *name, const char *source, uint8_t line)
{
	uint64_t method = allocate(16), body = allocate(96), pool = allocate(96);
	uint64_t holder = allocate(16), cache = allocate(16);
	uint8_t zero = version >= 20;
	const uint8_t rows[] = { 0xff, zero, (uint8_t)(2 * line + zero), 4 << 3 | 2, 0 };

	set(method, JVM_METHOD_CONST, body);
	set(body, JVM_CONST_POOL, pool);
	set(body, JVM_CONST_WORDS, 12);
	set(body, JVM_CONST_FLAGS, line > 0);
	set(body, JVM_CONST_CODE_SIZE, 10);
	set(body, JVM_CONST_NAME, 1);
	fake_vm_write(&jvm.fake, body + at[JVM_CONST_SIZEOF] + 10, rows, sizeof(rows));
	set(pool, JVM_POOL_CLASS, holder);
	set(pool, JVM_POOL_CACHE, cache);
	set(pool, JVM_POOL_SOURCE, 2);
	put(pool + at[JVM_POOL_SIZEOF] + 8, add_symbol(name));
	put(pool + at[JVM_POOL_SIZEOF] + 16, add_symbol(source));
	set(cache, JVM_CACHE_POOL, pool);
	set(holder, JVM_CLASS_NAME, add_symbol(class));
	return method;
}

static uint64_t add_blob(unsigned segment, const char *name)
{
	uint64_t block = CODE + (segment << SEGMENT_SHIFT), blob = block + at[JVM_BLOCK_SIZEOF];

	set(block, JVM_BLOCK_USED, 1);
	set(blob, JVM_BLOB_NAME, add_text(name));
	set(blob, JVM_BLOB_SIZE, (1 << SEGMENT_SHIFT) - at[JVM_BLOCK_SIZEOF]);
	return blob;
}

/* Its one call is made by `inlined`, which `method` calls at its sixth bytecode. */
static uint64_t add_nmethod(unsigned segment, uint64_t method, uint64_t inlined)
{
	uint64_t blob = add_blob(segment, "nmethod");
	uint8_t scopes[] = { 0, 0, 1, 6, 1, 2, 1 };

	for (size_t i = 0; i < sizeof(scopes); i++)
		scopes[i] += version >= 20;
	fake_vm_write(&jvm.fake, blob + CODE_AT, method_code, sizeof(method_code) - 1);
	fake_vm_write(&jvm.fake, blob + SCOPES_AT, scopes, sizeof(scopes));
	set(blob, JVM_BLOB_FRAME_WORDS, FRAME_BYTES / 8);
	set(blob, JVM_NMETHOD_METHOD, method);
	set(blob, JVM_NMETHOD_ID, heap);
	set(blob, JVM_NMETHOD_STUBS, CODE_AT + DEOPT_AT);
	set(blob + PCS_AT, JVM_PC_OFFSET, RETURN_AT);
	set(blob + PCS_AT, JVM_PC_SCOPE, 4);
	put(blob + METADATA_AT, method);
	put(blob + METADATA_AT + 8, inlined);

	set(blob, JVM_BLOB_CODE, blob + CODE_AT);
	set(blob, JVM_NMETHOD_SCOPES, blob + SCOPES_AT);
	set(blob, JVM_NMETHOD_DEOPT, blob + CODE_AT + DEOPT_AT);
	set(blob, JVM_NMETHOD_PCS, version < 23 ? PCS_AT : 0);
	set(blob, JVM_NMETHOD_PCS_END, PCS_AT + at[JVM_PC_SIZEOF]);
	set(blob, JVM_NMETHOD_METADATA, METADATA_AT);

	set(blob, JVM_BLOB_CODE_OFFSET, CODE_AT);
	set(blob, JVM_NMETHOD_DEOPT_OFFSET, CODE_AT + DEOPT_AT);
	set(blob, JVM_BLOB_MUTABLE, blob + METADATA_AT);
	if (version >= 23) {
		uint64_t data = allocate(at[JVM_PC_SIZEOF] + sizeof(scopes));

		set(blob, JVM_NMETHOD_IMMUTABLE, data);
		set(blob, JVM_NMETHOD_SCOPES_OFFSET, at[JVM_PC_SIZEOF]);
		set(data, JVM_PC_OFFSET, RETURN_AT);
		set(data, JVM_PC_SCOPE, 4);
		fake_vm_write(&jvm.fake, data + at[JVM_PC_SIZEOF], scopes, sizeof(scopes));
	}
	return blob + CODE_AT;
}

static void add_code_cache(void)
{
	uint64_t queue = allocate(24), array = allocate(32), code_heap = allocate(72);

	set(0, JVM_VERSION, version);
	set(0, JVM_INTERPRETER, queue);
	set(queue, JVM_QUEUE_START, INTERPRETER);
	set(queue, JVM_QUEUE_SIZE, 0x100);
	set(0, JVM_CODE_LOW, CODE);
	set(0, JVM_CODE_HIGH, HEAP);
	set(0, JVM_CODE_HEAPS, array);
	set(array, JVM_ARRAY_LENGTH, 1);
	set(array, JVM_ARRAY_DATA, heap);
	put(allocate(8), code_heap);
	set(code_heap + at[JVM_HEAP_MEMORY], JVM_SPACE_LOW, CODE);
	set(code_heap + at[JVM_HEAP_MEMORY], JVM_SPACE_HIGH, HEAP);
	set(code_heap + at[JVM_HEAP_SEGMENTS], JVM_SPACE_LOW, allocate(SEGMENTS));
	set(code_heap, JVM_HEAP_SHIFT, SEGMENT_SHIFT);
}

static void add_counter(void)
{
	uint64_t start = allocate(32), entry = allocate(32);

	put(start + 24, 32);
	put(entry, 64 | 32ULL << 32);
	put(entry + 16, 24);
	unloaded_classes = entry + 24;
	add_text("java.cls.unloadedClasses");
	set(0, JVM_COUNTERS, start);
	set(0, JVM_COUNTERS_END, entry + 64);
}

static uint64_t word_at(uint64_t address)
{
	uint64_t word;

	ck_assert_int_eq(pread(jvm.fake.vm->memory_fd, &word, 8, (off_t)address), 8);
	return word;
}

/* The frames of `leaf` and `outer` are compiled, and that of main is interpreted. */
enum {
	LEAF_SP = FAKE_JVM_STACK + 64,
	OUTER_SP = LEAF_SP + FRAME_BYTES,
	MAIN_FP = OUTER_SP + FRAME_BYTES + 80,
	ENTRY_FP = MAIN_FP + 64,
};

static void stop_at(uint64_t pc, uint64_t sp)
{
	put(FAKE_JVM_REGISTERS + 8 * RIP, pc);
	put(FAKE_JVM_REGISTERS + 8 * RSP, sp);
	put(FAKE_JVM_REGISTERS + 8 * RBP, MAIN_FP);
}

static void start(unsigned major)
{
	uint64_t method, body, call_stub;

	fake_jvm_open(&jvm);
	put(0x8000, 0);
	version = major;
	heap = HEAP;
	add_tables();
	add_code_cache();
	add_counter();
	call_stub = add_blob(1, "StubRoutines") + CODE_AT;
	fake_vm_write(&jvm.fake, call_stub - 2, "\xff\xd6", 2);
	set(0, JVM_CALL_STUB_RETURN, call_stub);
	leaf_method = add_method("app/App", "leaf", "App.java", 30);
	leaf = add_nmethod(2, leaf_method, leaf_method);
	outer = add_nmethod(3, add_method("app/App", "outer", "App.java", 20),
			    add_method("app/App$$Lambda$7+0x00007f12", "run", "", 0));
	method = add_method("app/App", "main", "App.java", 10);
	body = word_at(method + at[JVM_METHOD_CONST]);

	put(OUTER_SP - 16, MAIN_FP);
	put(OUTER_SP - 8, outer + RETURN_AT);
	put(OUTER_SP + FRAME_BYTES - 16, MAIN_FP);
	put(OUTER_SP + FRAME_BYTES - 8, INTERPRETER);
	put(MAIN_FP - 64, body + at[JVM_CONST_SIZEOF] + 7);
	put(MAIN_FP - 48, word_at(word_at(body + at[JVM_CONST_POOL]) + at[JVM_POOL_CACHE]));
	put(MAIN_FP - 24, method);
	put(MAIN_FP - 8, MAIN_FP + 16);
	put(MAIN_FP, ENTRY_FP);
	put(MAIN_FP + 8, call_stub);
	put(ENTRY_FP + 8, NATIVE_CALLER);
	stop_at(leaf + 5, LEAF_SP);
}

static void expect_at(uint64_t sample_ns, const char *frames, enum xp_walk_end end)
{
	g_autofree char *found = NULL;

	/* The counters are looked at anew only after a millisecond. */
	g_usleep(1100);
	found = fake_jvm_walk(&jvm, sample_ns);
	ck_assert_str_eq(found, frames);
	ck_assert_int_eq(jvm.end, end);
}

static void expect_whole(const char *frames)
{
	expect_at(xp_now_ns(), frames, XP_WALK_NONE);
	ck_assert_uint_eq(jvm.walk.caller.value[RIP], NATIVE_CALLER);
}

/* With XPROF_TEST_SEEDS=tests/fuzz/inputs, this renews the fuzz target's good inputs. */
static void save_seed(void)
{
	const char *inputs = getenv("XPROF_TEST_SEEDS");
	g_autofree char *path = g_strdup_printf("%s/hotspot/good-%u", inputs ? inputs : "",
						version);
	size_t size = (heap | (XP_JVM_LINE_BYTES - 1)) + 1;
	g_autofree char *bytes = g_malloc(size);

	if (inputs && pread(jvm.fake.vm->memory_fd, bytes, size, 0) > 0)
		ck_assert(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static const unsigned versions[] = { 11, 21, 23, 25 };

START_TEST(every_instruction_of_a_method_has_its_callers)
{
	/* The offset in the code, and what is on the stack there. */
	static const unsigned stops[][2] = { { 0, 8 },	 { 1, 16 },  { 5, 32 },
					     { 10, 32 }, { 14, 16 }, { 15, 8 } };

	start(versions[_i]);
	save_seed();
	for (size_t i = 0; i < G_N_ELEMENTS(stops); i++) {
		stop_at(leaf + stops[i][0], OUTER_SP - stops[i][1]);
		expect_whole("app.App.leaf app/App.java:0;" CALLERS);
	}
	fake_jvm_close(&jvm);
}
END_TEST

START_TEST(a_deoptimized_frame_keeps_its_place)
{
	start(versions[_i]);
	put(OUTER_SP - 8, outer + DEOPT_AT);
	put(OUTER_SP, outer + RETURN_AT);
	expect_whole("app.App.leaf app/App.java:0;" CALLERS);
	fake_jvm_close(&jvm);
}
END_TEST

START_TEST(a_return_address_that_no_call_has_is_not_followed)
{
	start(21);
	put(OUTER_SP - 8, outer + RETURN_AT + 4);
	expect_at(xp_now_ns(), "app.App.leaf app/App.java:0;", XP_WALK_NO_RULE);
	fake_jvm_close(&jvm);
}
END_TEST

START_TEST(replaced_code_names_only_later_samples)
{
	uint64_t before_ns;

	start(17);
	expect_whole("app.App.leaf app/App.java:0;" CALLERS);
	before_ns = xp_now_ns();
	add_nmethod(2, add_method("app/App", "other", "App.java", 40), leaf_method);
	expect_at(before_ns, REPLACED CALLERS, XP_WALK_NONE);
	expect_whole("app.App.other app/App.java:0;" CALLERS);
	set(leaf - CODE_AT - at[JVM_BLOCK_SIZEOF], JVM_BLOCK_USED, 0);
	expect_at(xp_now_ns(), "?its code had been freed before it could be read;",
		  XP_WALK_NO_RULE);
	fake_jvm_close(&jvm);
}
END_TEST

/* That follows the redefinition of a class, which no counter tells. */
START_TEST(new_code_may_have_another_method_at_a_known_address)
{
	uint64_t other;

	start(17);
	expect_whole("app.App.leaf app/App.java:0;" CALLERS);
	other = add_method("app/App", "other", "App.java", 40);
	set(leaf_method, JVM_METHOD_CONST, word_at(other + at[JVM_METHOD_CONST]));
	add_nmethod(2, leaf_method, leaf_method);
	expect_at(xp_now_ns(), REPLACED CALLERS, XP_WALK_NONE);
	expect_whole("app.App.other app/App.java:0;" CALLERS);
	fake_jvm_close(&jvm);
}
END_TEST

START_TEST(after_an_unloading_only_what_was_known_names_earlier_samples)
{
	uint64_t before_ns;

	start(25);
	stop_at(outer + 5, OUTER_SP);
	expect_whole("app.App.outer app/App.java:0;" MAIN);
	stop_at(leaf + 5, LEAF_SP);
	before_ns = xp_now_ns();
	put(unloaded_classes, 1);
	expect_at(before_ns, REPLACED CALLERS, XP_WALK_NONE);
	expect_whole("app.App.leaf app/App.java:0;" CALLERS);
	fake_jvm_close(&jvm);
}
END_TEST

START_TEST(what_was_known_names_only_the_last_moment_of_a_jvm)
{
	start(21);
	expect_whole("app.App.leaf app/App.java:0;" CALLERS);
	ck_assert_int_eq(ftruncate(jvm.fake.vm->memory_fd, 0), 0);
	expect_at(jvm.activity.looked_ns + 10 * XP_MS, "app.App.leaf app/App.java:0;" CALLERS,
		  XP_WALK_NONE);
	expect_at(jvm.activity.looked_ns + XP_SECOND,
		  "?the process had ended before it could be read;", XP_WALK_NO_RULE);
	fake_jvm_close(&jvm);
}
END_TEST

START_TEST(tables_that_lack_a_field_are_of_an_unknown_version)
{
	start(27);
	put(word_at(FAKE_JVM_EXPORTS) + 32 + 8, add_text("_renamed"));
	g_free(fake_jvm_walk(&jvm, xp_now_ns()));
	ck_assert_int_eq(jvm.fit, XP_JVM_UNKNOWN_VERSION);
	ck_assert_uint_eq(jvm.layout.version, 27);
	fake_jvm_close(&jvm);
}
END_TEST

START_TEST(unsigned5_has_no_zero_byte_from_java_20)
{
	struct xp_cursor old = xp_cursor_over("\x00\xbf\xc0\x00\xff\xbf", 6);
	struct xp_cursor new = xp_cursor_over("\x01\xbf\xc0\x01\xff\xbf", 6);

	ck_assert_uint_eq(xp_jvm_unsigned5(&old, 19), 0);
	ck_assert_uint_eq(xp_jvm_unsigned5(&old, 19), 191);
	ck_assert_uint_eq(xp_jvm_unsigned5(&old, 19), 192);
	ck_assert_uint_eq(xp_jvm_unsigned5(&old, 19), 12479);
	ck_assert_uint_eq(xp_jvm_unsigned5(&new, 20), 0);
	ck_assert_uint_eq(xp_jvm_unsigned5(&new, 20), 190);
	ck_assert_uint_eq(xp_jvm_unsigned5(&new, 20), 191);
	ck_assert_uint_eq(xp_jvm_unsigned5(&new, 20), 12414);
}
END_TEST

void add_hotspot_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_instruction_of_a_method_has_its_callers, 0,
			    G_N_ELEMENTS(versions));
	tcase_add_loop_test(tests, a_deoptimized_frame_keeps_its_place, 0, G_N_ELEMENTS(versions));
	tcase_add_test(tests, a_return_address_that_no_call_has_is_not_followed);
	tcase_add_test(tests, replaced_code_names_only_later_samples);
	tcase_add_test(tests, new_code_may_have_another_method_at_a_known_address);
	tcase_add_test(tests, after_an_unloading_only_what_was_known_names_earlier_samples);
	tcase_add_test(tests, what_was_known_names_only_the_last_moment_of_a_jvm);
	tcase_add_test(tests, tables_that_lack_a_field_are_of_an_unknown_version);
	tcase_add_test(tests, unsigned5_has_no_zero_byte_from_java_20);
}
