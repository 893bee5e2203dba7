/* The collector's side of the BPF copy, without a kernel. */
#include <glib.h>

#include "daemon/source/bpf/copy_reader.h"
#include "daemon/source/bpf/support.h"
#include "daemon/stack/hints.h"
#include "tests/unit/suites.h"

enum {
	RING_BYTES = 3 * XP_COPY_PAGE,
	SP = 0x100000,
	OWN_END = SP + 0x10000,
	KEY = 7
};

static int check(const char *machine, const char *release, const char *version)
{
	struct utsname host;
	struct xp_error err;

	g_strlcpy(host.machine, machine, sizeof(host.machine));
	g_strlcpy(host.release, release, sizeof(host.release));
	g_strlcpy(host.version, version, sizeof(host.version));
	return xp_bpf_check_kernel(&host, &err);
}

START_TEST(kernels_that_are_too_old_or_could_freeze_get_no_program)
{
	ck_assert_int_lt(check("x86_64", "5.14.0-427.el9", "#1 SMP"), 0);
	ck_assert_int_gt(check("aarch64", "5.15.0-91-generic", "#101-Ubuntu SMP"), 0);
	ck_assert_int_lt(check("x86_64", "5.15.0-91-generic", "#101-Ubuntu SMP"), 4 << 20);
	ck_assert_int_lt(check("x86_64", "5.19", "#1"), 0);
	ck_assert_int_lt(check("x86_64", "6.1.25-37.47.amzn2023", "#1"), 0);
	ck_assert_int_lt(check("x86_64", "6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)"),
			 0);
	ck_assert_int_gt(check("x86_64", "6.1.0-10-amd64", "#1 SMP Debian 6.1.37-1 (2023-07-03)"),
			 0);
	ck_assert_int_lt(check("x86_64", "6.2.0-39-generic", "#40-Ubuntu"), 0);
	ck_assert_int_gt(check("x86_64", "6.4.0", "#1"), 4 << 20);
	ck_assert_int_lt(check("ppc64le", "6.4.0", "#1"), 0);
}
END_TEST

static void *append(struct xp_copy_ring *ring, size_t size)
{
	void *place = ring->bytes + ring->offset;

	ring->written += size;
	ring->offset = ring->offset + size < RING_BYTES ? ring->offset + size : 0;
	return place;
}

/* A stack of one mirrored page, of which the chunks in `changed` are all `byte`. */
static void send(struct xp_copy_ring *ring, uint64_t position, uint8_t changed, int byte)
{
	size_t size = (size_t)__builtin_popcount(changed) * XP_COPY_CHUNK;
	struct xp_copy_head *head = append(ring, sizeof(*head));
	struct xp_copy_page *page = append(ring, sizeof(*page) + size);

	*head = (struct xp_copy_head){ position + 1, .pages = 1, .gap = XP_GAP_MISSING };
	*page = (struct xp_copy_page){ SP + 8, XP_COPY_PAGE - 8, 5, .changed = changed };
	memset(page + 1, byte, size);
	memset(ring->bytes + ring->offset, 0, sizeof(uint64_t));
}

START_TEST(the_stack_of_a_lost_sample_reaches_the_mirror_and_no_other_sample)
{
	g_autofree struct xp_copy_ring *ring =
		g_malloc0(sizeof(*ring) + RING_BYTES + XP_COPY_SLACK);
	g_autofree void *mirror = g_malloc0(XP_LARGEST_BPF_COPY);
	g_autofree struct xp_copied_stack *stack = g_new(struct xp_copied_stack, 1);
	struct xp_copy_reader reader = { ring, mirror, .ring_bytes = RING_BYTES };

	ck_assert(!xp_copy_reader_take(&reader, 0, stack));
	for (int round = 1; round < 10; round++) {
		uint64_t lost_at = 1000ULL * round;

		send(ring, lost_at, 0xff, round);
		send(ring, lost_at + 500, 2, 0xee);
		ck_assert(!xp_copy_reader_take(&reader, lost_at + 56, stack));
		ck_assert(xp_copy_reader_take(&reader, lost_at + 500, stack));
		ck_assert_uint_eq(stack->count, 1);
		ck_assert_uint_eq(stack->pieces->address, SP + 8);
		ck_assert_int_eq(stack->pieces->end, XP_WALK_STACK_GAP);
		for (size_t at = 8; at < XP_COPY_PAGE; at += 8)
			ck_assert_int_eq(stack->pieces->bytes[at - 8],
					 at / XP_COPY_CHUNK == 1 ? 0xee : round);
		xp_copy_reader_release(&reader);
		ck_assert_uint_eq(ring->read, ring->written);
	}
}
END_TEST

/* Learns from a walk over frames with these stack pointers, on a stack whose words are addresses.
 */
static void learn(struct xp_copy_hint *hint, const uint64_t *sps, enum xp_walk_end end,
		  uint64_t missed)
{
	static uint64_t words[(OWN_END - SP) / 8];
	g_autofree struct xp_frames *frames = g_new0(struct xp_frames, 1);
	struct xp_sample sample = { .hinting = { hint, KEY, OWN_END, false } };
	struct xp_user_stack stack = { &sample, .frames = frames };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = SP + 8 * i;
	stack.copy =
		(struct xp_stack_copy){ { (uint8_t *)words, SP, sizeof(words), XP_WALK_SHORT_COPY },
					.word_size = 8,
					.missed = missed };
	for (size_t i = 0; sps[i]; i++)
		xp_frames_add(frames, (struct xp_frame){ .sp = sps[i], .pc_depth = i ? 8 : 0 });
	xp_hints_learn(&stack, end);
}

START_TEST(a_large_frame_is_hinted_until_that_has_cut_a_stack)
{
	const uint64_t small[] = { OWN_END - 900, OWN_END - 304, 0 };
	const uint64_t large[] = { SP, SP + 64, OWN_END - 304, 0 };
	struct xp_copy_hint hint = { .key = KEY + 1 };

	learn(&hint, small, XP_WALK_ROOT, 0);
	ck_assert_uint_eq(hint.key, KEY + 1);
	learn(&hint, large, XP_WALK_ROOT, 0);
	ck_assert_uint_eq(hint.key, KEY);
	ck_assert_uint_eq(hint.frames->start, SP + 64);
	ck_assert_uint_eq(hint.frames->least_inner, SP + 56);
	ck_assert_uint_eq(hint.frames->outer, OWN_END - 312);
	learn(&hint, (uint64_t[]){ SP, 0 }, XP_WALK_SHORT_COPY, SP + 2000);
	learn(&hint, large, XP_WALK_ROOT, 0);
	for (size_t i = 0; i < XP_HINT_FRAMES; i++)
		ck_assert_uint_eq(hint.frames[i].end, 0);
}
END_TEST

START_TEST(another_stack_is_copied_as_far_as_it_has_needed)
{
	const uint64_t coroutine[] = { 0x10000, 0x11000, 0 };
	struct xp_copy_hint hint = { 0 };

	learn(&hint, coroutine, XP_WALK_ROOT, 0);
	ck_assert_uint_eq(hint.own_from, 0x11001);
	ck_assert_uint_eq(hint.reach, 0);
	learn(&hint, coroutine, XP_WALK_SHORT_COPY, 0x30000);
	ck_assert_uint_eq(hint.reach, 1 << 20);
	learn(&hint, coroutine, XP_WALK_ROOT, 0);
	ck_assert_uint_eq(hint.reach, 0x40000);
}
END_TEST

/* One that lies just below the thread's pointer is at first taken for its own, and copied whole. */
START_TEST(another_stack_that_was_deep_and_whole_stays_whole)
{
	struct xp_copy_hint hint = { 0 };

	learn(&hint, (uint64_t[]){ 0x10000, 0x30000, 0 }, XP_WALK_ROOT, 0);
	ck_assert_uint_eq(hint.reach, 0x40000);
}
END_TEST

void add_bpf_tests(TCase *tests)
{
	tcase_add_test(tests, kernels_that_are_too_old_or_could_freeze_get_no_program);
	tcase_add_test(tests, the_stack_of_a_lost_sample_reaches_the_mirror_and_no_other_sample);
	tcase_add_test(tests, a_large_frame_is_hinted_until_that_has_cut_a_stack);
	tcase_add_test(tests, another_stack_is_copied_as_far_as_it_has_needed);
	tcase_add_test(tests, another_stack_that_was_deep_and_whole_stays_whole);
}
