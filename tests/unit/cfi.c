/* The reader of CFI, against libdw's. XPROF_TEST_CFI may name more binaries, between colons. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "daemon/stack/runtimes.h"
#include "daemon/stack/unwind/cfi_row.h"
#include "daemon/stack/unwind/rule_cache.h"
#include "libbase/file.h"
#include "tests/unit/suites.h"

/* Whether the operations by which libdw describes a register say what the cell does. */
static bool says_the_same(const struct xp_cell *cell, const Dwarf_Op *ops, size_t count)
{
	bool is_value = count && ops[count - 1].atom == DW_OP_stack_value;

	switch (cell->kind) {
	case XP_CELL_SAME:
		/* By its default, the stack pointer is the CFA. */
		return !count || (count == 2 && is_value);
	case XP_CELL_UNDEFINED:
		return !count && ops;
	case XP_CELL_AT_OFFSET:
	case XP_CELL_IS_OFFSET:
		return is_value == (cell->kind == XP_CELL_IS_OFFSET) &&
		       count == 1U + is_value + (cell->offset != 0) &&
		       (!cell->offset || (int64_t)ops[1].number == cell->offset);
	case XP_CELL_IS_REGISTER:
		return count == 1 && ops->atom == DW_OP_regx && ops->number == cell->reg;
	default:
		return is_value == (cell->kind == XP_CELL_IS_EXPRESSION) && count > 1 &&
		       ops[1].atom == *cell->expression;
	}
}

static bool are_equal(const struct xp_fde *fde, const struct xp_cfi_row *row, Dwarf_Frame *frame)
{
	const struct xp_cell *cfa = &row->cfa;
	Dwarf_Op *ops, room[3];
	size_t count;
	bool signal;

	if (dwarf_frame_info(frame, NULL, NULL, &signal) != (int)fde->link ||
	    signal != fde->is_signal)
		return false;
	for (int reg = 0; reg < XP_MAX_REGS; reg++)
		if (!dwarf_frame_register(frame, reg, room, &ops, &count) &&
		    !says_the_same(&row->regs[reg], ops, count))
			return false;
	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return cfa->kind != XP_CELL_IS_REGISTER;
	if (cfa->kind == XP_CELL_IS_EXPRESSION)
		return ops->atom == *cfa->expression;
	return ops->atom == DW_OP_bregx && ops->number == cfa->reg &&
	       (int64_t)ops->number2 == cfa->offset;
}

/* Returns whether they have a row for it. */
static bool compare_at(const char *path, struct xp_cfi_table *ours, Dwarf_CFI *theirs,
		       uint64_t elf_vaddr)
{
	Dwarf_Frame *frame = NULL;
	struct xp_cfi_row row;
	struct xp_fde fde;
	bool has_row = xp_cfi_table_find(ours, elf_vaddr, &fde) &&
		       xp_cfi_row_at(&fde, elf_vaddr, &row);

	/* An assertion that holds still costs Check a system call. */
	if (has_row == !!dwarf_cfi_addrframe(theirs, elf_vaddr, &frame) ||
	    (has_row && !are_equal(&fde, &row, frame)))
		ck_abort_msg("libdw differs in %s at %#jx", path, (uintmax_t)elf_vaddr);
	free(frame);
	return has_row;
}

/* Returns how many of those addresses of code have a row. */
static size_t compare_every(unsigned step, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct xp_binary *binary = xp_binary_new(fd, ELF_C_READ);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	struct xp_cfi_table *ours;
	Dwarf *dwarf = NULL;
	Dwarf_CFI *theirs;
	size_t rows = 0;

	ck_assert_msg(binary, "%s is no binary", path);
	ours = xp_cfi_table_of_debug_frame(binary);
	if (ours)
		dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	else
		ours = xp_cfi_table_of_eh_frame(binary);
	theirs = dwarf ? dwarf_getcfi(dwarf) : dwarf_getcfi_elf(elf);
	for (guint i = 0; i < binary->loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(binary->loads, GElf_Phdr, i);

		for (uint64_t at = 0; (load->p_flags & PF_X) && at < load->p_filesz; at += step)
			rows += compare_at(path, ours, theirs, load->p_vaddr + at);
	}
	if (!dwarf)
		dwarf_cfi_end(theirs);
	dwarf_end(dwarf);
	elf_end(elf);
	xp_cfi_table_free(ours);
	xp_binary_free(binary);
	close(fd);
	return rows;
}

static int compare_library(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size, void *rows)
{
	if (*library->dlpi_name == '/')
		*(size_t *)rows += compare_every(97, library->dlpi_name);
	return 0;
}

START_TEST(rows_of_cfi_are_those_that_libdw_finds)
{
	const char *named = getenv("XPROF_TEST_CFI");
	g_auto(GStrv) paths = g_strsplit(named ? named : "", ":", -1);
	size_t rows = 0;

	dl_iterate_phdr(compare_library, &rows);
	ck_assert_uint_gt(rows, 10000);
	for (char **path = paths; *path; path++)
		ck_assert_uint_gt(compare_every(1, *path), 0);
}
END_TEST

/* lld starts a segment in the middle of a page. */
START_TEST(a_read_has_the_code_that_is_in_it_wherever_it_starts)
{
	XP_AUTO_FD fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	g_autoptr(xp_binary_t) binary = xp_binary_new(fd, ELF_C_READ);
	const GElf_Phdr load = { .p_vaddr = 0x1234, .p_filesz = SELFMAG };
	uint8_t bytes[SELFMAG + 4];

	g_array_append_val(g_array_set_size(binary->loads, 0), load);
	for (size_t before = 0; before < sizeof(bytes); before++) {
		xp_binary_read(binary, load.p_vaddr - 2 + before, before, bytes, sizeof(bytes));
		ck_assert_mem_eq(bytes, "\0\0" ELFMAG "\0\0", sizeof(bytes));
	}
}
END_TEST

START_TEST(a_file_reads_the_same_through_the_cache_of_blocks)
{
	enum {
		SIZE = (1 << 20) + 100 /* more than the cache holds */
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree uint8_t *content = g_malloc(SIZE + 1);
	struct xp_block_file files[2];
	uint8_t bytes[5000];

	for (size_t i = 0; i <= SIZE; i++)
		content[i] = (uint8_t)g_rand_int(random);
	for (size_t i = 0; i < 2; i++) {
		files[i] = xp_block_file_of(memfd_create("blocks", MFD_CLOEXEC));
		ck_assert_int_eq(xp_file_write_at(files[i].fd, content + i, SIZE, 0), 0);
	}
	for (size_t i = 0; i < 4000; i++) {
		/* Every third is near the end. */
		size_t at = SIZE - g_rand_int(random) % (i % 3 ? SIZE : sizeof(bytes));
		size_t size = g_rand_int(random) % sizeof(bytes);
		size_t got = xp_blocks_read(files[i % 2], at, bytes, size, true);

		ck_assert(got == MIN(size, SIZE - at) && !memcmp(bytes, content + i % 2 + at, got));
	}
	close(files[0].fd);
	close(files[1].fd);
}
END_TEST

static bool tell_offset(G_GNUC_UNUSED struct xp_code *code, uint64_t file_off,
			G_GNUC_UNUSED enum xp_question question, G_GNUC_UNUSED bool may_wait,
			struct xp_rule *rule)
{
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS, .cfa_offset = (int32_t)file_off };
	return true;
}

START_TEST(the_rule_cache_stays_right_with_more_rules_than_it_holds)
{
	struct xp_image image = { .code = &(struct xp_code){ .ask = tell_offset } };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct xp_rule_cache cache;
	size_t wrong = 0, asked = 0;

	xp_rule_cache_init(&cache, NULL);
	for (; asked < (size_t)20 * XP_RULE_CACHE_RULES; asked++) {
		int32_t offset = g_rand_int_range(random, 0, 2 * XP_RULE_CACHE_RULES);

		wrong += xp_rule_cache_get(&cache, &image, 1, (uint64_t)offset, XP_ASK_EXACT)
				 ->cfa_offset != offset;
	}
	ck_assert_uint_eq(wrong, 0);
	ck_assert_uint_lt(cache.misses, asked * 9 / 10);
	xp_rule_cache_clear(&cache);
}
END_TEST

/* Each answer counts for minutes of work. */
static bool toil(struct xp_code *code, uint64_t file_off, enum xp_question question, bool may_wait,
		 struct xp_rule *rule)
{
	code->steps += INT32_MAX;
	return tell_offset(code, file_off, question, may_wait, rule);
}

START_TEST(slow_questions_get_only_a_share_of_the_time)
{
	struct xp_image image = { .code = &(struct xp_code){ .ask = toil } };
	struct xp_rule_cache cache;

	xp_rule_cache_init(&cache, NULL);
	cache.is_paced = true;
	ck_assert(xp_rule_cache_get(&cache, &image, 1, 1, XP_ASK_EXACT_DERIVED)->kind);
	ck_assert(!xp_rule_cache_get(&cache, &image, 1, 2, XP_ASK_EXACT_DERIVED)->kind);
	ck_assert(!cache.stalled);
	ck_assert(xp_rule_cache_get(&cache, &image, 1, 1, XP_ASK_EXACT_DERIVED)->kind);
	ck_assert(xp_rule_cache_get(&cache, &image, 1, 2, XP_ASK_EXACT)->kind);
	/* None of those answers was a derived frame, so this binary has to wait far longer. */
	cache.paid_ns = 0;
	ck_assert(!xp_rule_cache_get(&cache, &image, 1, 2, XP_ASK_EXACT_DERIVED)->kind);
	image.code->failures_paid_ns = 0;
	ck_assert(xp_rule_cache_get(&cache, &image, 1, 2, XP_ASK_EXACT_DERIVED)->kind);
	xp_rule_cache_clear(&cache);
}
END_TEST

/* A copy of the C library, and the offset in it of a function. */
static struct xp_image *copy_libc(const char *function, uint64_t *file_off)
{
	struct xp_image *image = xp_image_new(XP_IMAGE_FILE, "copy");
	const char *address = dlsym(dlopen("libc.so.6", RTLD_LAZY), function);
	int fd = memfd_create("copy", MFD_CLOEXEC);
	g_autoptr(xp_binary_t) binary = NULL;
	g_autofree char *bytes = NULL;
	struct stat status;
	Dl_info library;
	size_t size;

	ck_assert(dladdr(address, &library) &&
		  g_file_get_contents(library.dli_fname, &bytes, &size, NULL));
	ck_assert(!xp_file_write_at(fd, bytes, size, 0) && !fstat(fd, &status));
	xp_image_set_file(image, fd, &status);
	binary = xp_binary_new(image->fd, ELF_C_READ);
	ck_assert(xp_binary_file_off(binary, (uint64_t)(address - (char *)library.dli_fbase),
				     file_off));
	return image;
}

static int kind_at(struct xp_rule_cache *cache, struct xp_image *image, uint64_t file_off)
{
	return xp_rule_cache_get(cache, image, image->serial, file_off, XP_ASK_EXACT)->kind;
}

START_TEST(a_file_that_has_changed_gives_no_more_rules)
{
	uint64_t file_off;
	struct xp_image *image = copy_libc("qsort", &file_off);
	struct xp_rule_cache cache;

	xp_rule_cache_init(&cache, xp_runtimes_open_rules);
	ck_assert_int_eq(kind_at(&cache, image, file_off), XP_RULE_OFFSETS);
	ck_assert_int_eq(ftruncate(image->fd, image->status.st_size + 1), 0);
	ck_assert_int_eq(kind_at(&cache, image, file_off + (1 << 18)), XP_RULE_UNSURE);
	/* The cache of blocks may now hold anything. */
	ck_assert_int_eq(kind_at(&cache, image, file_off + (1 << 18) + 1), XP_RULE_UNSURE);
	xp_rule_cache_clear(&cache);
	xp_image_put(image);
}
END_TEST

START_TEST(the_cfi_of_a_switch_of_contexts_serves_only_at_its_start)
{
	const char *name = _i ? "setcontext" : "swapcontext";
	uint64_t file_off, into = 0;
	struct xp_image *image = copy_libc(name, &file_off);
	void *symbol = NULL;
	uint64_t size;
	struct xp_rule_cache cache;

	xp_rule_cache_init(&cache, xp_runtimes_open_rules);
	dladdr1(dlsym(dlopen("libc.so.6", RTLD_LAZY), name), &(Dl_info){ 0 }, &symbol,
		RTLD_DL_SYMENT);
	size = ((const ElfW(Sym) *)symbol)->st_size;
	while (into < size && kind_at(&cache, image, file_off + into) == XP_RULE_OFFSETS)
		into++;
	ck_assert_uint_gt(into, 0);
	do
		ck_assert_int_eq(kind_at(&cache, image, file_off + into), XP_RULE_UNSURE);
	while (++into < size);
	xp_rule_cache_clear(&cache);
	xp_image_put(image);
}
END_TEST

void add_cfi_tests(TCase *tests)
{
	tcase_add_test(tests, slow_questions_get_only_a_share_of_the_time);
	if (xp_arch_native()) {
		tcase_add_test(tests, a_file_that_has_changed_gives_no_more_rules);
		tcase_add_loop_test(tests, the_cfi_of_a_switch_of_contexts_serves_only_at_its_start,
				    0, 2);
	}
	tcase_add_test(tests, rows_of_cfi_are_those_that_libdw_finds);
	tcase_add_test(tests, a_read_has_the_code_that_is_in_it_wherever_it_starts);
	tcase_add_test(tests, a_file_reads_the_same_through_the_cache_of_blocks);
	tcase_add_test(tests, the_rule_cache_stays_right_with_more_rules_than_it_holds);
}
