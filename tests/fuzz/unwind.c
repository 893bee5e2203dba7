/*
 * The input is a byte that chooses an architecture, three words (the pc, the frame pointer and the
 * link register), a stack of STACK_BYTES that lies at STACK_AT, and an ELF file that is mapped
 * whole at CODE_AT. So the stack, the CFI and the instructions are all the fuzzer's.
 */
#include <sys/mman.h>

#include "daemon/stack/runtimes.h"
#include "libbase/cursor.h"
#include "libbase/file.h"
#include "libbinary/binary.h"
#include "tests/fuzz/target.h"

enum {
	STACK_AT = 0x7000,
	STACK_BYTES = 768,
	CODE_AT = 0x10000,
	GENERATED_AT = 0x20000,
	MAPPING_BYTES = 0x10000,
	GOOD_FRAMES = 5
};

static void map(struct xp_maps *maps, uint64_t start, struct xp_image *image)
{
	xp_maps_add(maps, (struct xp_mapping){ start, start + MAPPING_BYTES, start, image });
	xp_image_put(image);
}

/* Reads it as the collector's two threads do. */
static struct xp_image *open_image(struct xp_cursor file)
{
	struct xp_image *image = xp_image_new(XP_IMAGE_FILE, "input");
	int fd = memfd_create("input", MFD_CLOEXEC);
	g_autoptr(xp_binary_t) binary = NULL;
	struct stat status;

	g_assert_cmpint(xp_file_write_at(fd, file.at, xp_cursor_left(&file), 0), ==, 0);
	g_assert_cmpint(fstat(fd, &status), ==, 0);
	xp_image_set_file(image, fd, &status);
	binary = image->problem ? NULL : xp_binary_new(image->fd, ELF_C_READ);
	if (binary)
		image->identity = xp_binary_identity(binary);
	return image;
}

bool fuzz_unwind(const uint8_t *data, size_t size)
{
	static const struct xp_arch *const archs[] = { &xp_arch_x86_64, &xp_arch_i386,
						       &xp_arch_aarch64 };
	static struct xp_frames frames;
	static struct xp_rule_cache rules;
	static bool has_rules;
	struct xp_cursor cur = xp_cursor_over(data, size);
	const struct xp_arch *arch = archs[xp_cursor_u8(&cur) % G_N_ELEMENTS(archs)];
	uint64_t pc = xp_cursor_u64(&cur), fp = xp_cursor_u64(&cur), link = xp_cursor_u64(&cur);
	g_autofree void *stack = g_memdup2(xp_cursor_take(&cur, STACK_BYTES), STACK_BYTES);
	struct xp_regs regs = { .known = XP_BIT(arch->reg_count) - 1 };
	struct xp_maps maps = { 0 };
	enum xp_walk_end end;

	if (!stack)
		return false;
	/* It is large, and no image's serial comes twice. */
	if (!has_rules)
		xp_rule_cache_init(&rules, xp_runtimes_open_rules);
	has_rules = true;
	map(&maps, CODE_AT, open_image(cur));
	map(&maps, GENERATED_AT, xp_image_new(XP_IMAGE_ANONYMOUS, "[anon]"));
	xp_regs_set(&regs, arch->link, link);
	xp_regs_set(&regs, arch->pc, pc);
	xp_regs_set(&regs, arch->fp, fp);
	xp_regs_set(&regs, arch->sp, STACK_AT);
	frames.count = 0;
	end = xp_walk(&rules, arch, &maps, &regs,
		      &(struct xp_stack_copy){ { stack, STACK_AT, STACK_BYTES, XP_WALK_SHORT_COPY },
					       .word_size = arch->word_size },
		      &frames);
	g_assert_true((end >= XP_WALK_ROOT && end <= XP_WALK_OTHER_STACK) ||
		      end == XP_WALK_SKIPPED);
	for (size_t i = 0; i < frames.count; i++)
		g_assert_cmpuint(frames.frame[i].offset, <=, MAPPING_BYTES);
	xp_maps_clear(&maps);
	return end == XP_WALK_ROOT && frames.count >= GOOD_FRAMES;
}
