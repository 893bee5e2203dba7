/*
 * Stands before the program's allocator. Each wrapper calls the function that the program would
 * have called without it, and counts the result. They all take their arguments as three words, and
 * pass those on as they came.
 *
 * One function of an allocator may call another, as `operator new` calls malloc(). The inner one
 * has then counted the block, which the outer one sees in the thread's count.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/source/heap/preload/sampling.h"

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/*
 * Each has its name here, its symbol, its kind, the size of its block, and what stands in if
 * nothing else defines it: a program may look for one by its symbol, and a C program may load C++
 * later.
 */
/* clang-format off */
#define FUNCTIONS(X) \
	X(malloc, "malloc", ALLOCATES, a, NULL) \
	X(calloc, "calloc", ALLOCATES, a * b, NULL) \
	X(realloc, "realloc", RESIZES, b, NULL) \
	X(free, "free", FREES, 0, NULL) \
	X(memalign, "memalign", ALLOCATES, b, NULL) \
	X(aligned_alloc, "aligned_alloc", ALLOCATES, b, next.memalign) \
	X(posix_memalign, "posix_memalign", STORES, c, NULL) \
	X(reallocarray, "reallocarray", RESIZES, b * c, nothing) \
	X(valloc, "valloc", ALLOCATES, a, nothing) \
	X(pvalloc, "pvalloc", ALLOCATES, a, nothing) \
	X(cfree, "cfree", FREES, 0, next.free) \
	X(free_sized, "free_sized", FREES, 0, next.free) \
	X(free_aligned_sized, "free_aligned_sized", FREES, 0, next.free) \
	X(mallocx, "mallocx", ALLOCATES, a, plain_mallocx) \
	X(rallocx, "rallocx", RESIZES, b, next.realloc) \
	X(dallocx, "dallocx", FREES, 0, next.free) \
	X(sdallocx, "sdallocx", FREES, 0, next.free) \
	X(tc_malloc, "tc_malloc", ALLOCATES, a, next.malloc) \
	X(tc_calloc, "tc_calloc", ALLOCATES, a * b, next.calloc) \
	X(tc_realloc, "tc_realloc", RESIZES, b, next.realloc) \
	X(tc_memalign, "tc_memalign", ALLOCATES, b, next.memalign) \
	X(tc_posix_memalign, "tc_posix_memalign", STORES, c, next.posix_memalign) \
	X(tc_free, "tc_free", FREES, 0, next.free) \
	X(tc_free_sized, "tc_free_sized", FREES, 0, next.free) \
	OPERATORS(X, one, "_Znw", "_ZdlPv") \
	OPERATORS(X, array, "_Zna", "_ZdaPv")

#define OPERATORS(X, form, new, delete) \
	X(form##_new, new SIZE, ALLOCATES, a, plain_new) \
	X(form##_new_nothrow, new SIZE NOTHROW, ALLOCATES, a, next.malloc) \
	X(form##_new_aligned, new SIZE ALIGNED, ALLOCATES, a, plain_new_aligned) \
	X(form##_new_aligned_nothrow, new SIZE ALIGNED NOTHROW, ALLOCATES, a, size_then_alignment) \
	X(form##_delete, delete, FREES, 0, next.free) \
	X(form##_delete_sized, delete SIZE, FREES, 0, next.free) \
	X(form##_delete_nothrow, delete NOTHROW, FREES, 0, next.free) \
	X(form##_delete_aligned, delete ALIGNED, FREES, 0, next.free) \
	X(form##_delete_sized_aligned, delete SIZE ALIGNED, FREES, 0, next.free) \
	X(form##_delete_aligned_nothrow, delete ALIGNED NOTHROW, FREES, 0, next.free)
/* clang-format on */

#define PUBLIC __attribute__((visibility("default")))
#define WORDS size_t a, size_t b, size_t c
#define UNUSED_WORDS size_t b __attribute__((unused)), size_t c __attribute__((unused))
#define CALLER __builtin_return_address(0)
#define NEXT(name) (__builtin_expect(next.name != NULL, 1) ? next.name : look_up(&next.name))

enum {
	MALLOCX_ALIGNMENT = 0x3f,
	MALLOCX_ZERO = 0x40
};

typedef void *function(WORDS);

#define MEMBER(name, ...) function *name;
static struct {
	FUNCTIONS(MEMBER)
} next;

static void *nothing(size_t a __attribute__((unused)), UNUSED_WORDS)
{
	return NULL;
}

static void *size_then_alignment(WORDS)
{
	return next.memalign(b, a, c);
}

static void *plain_mallocx(WORDS)
{
	void *block = size_then_alignment(a, (size_t)1 << (b & MALLOCX_ALIGNMENT), c);

	return block && (b & MALLOCX_ZERO) ? memset(block, 0, a) : block;
}

/* Only a C++ library can call the new-handler, and throw. */
static void *retry_new(const char *symbol, WORDS)
{
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD), *found;

	library = library ? library : dlopen("libc++.so.1", RTLD_LAZY | RTLD_NOLOAD);
	found = library ? dlsym(library, symbol) : NULL;
	if (!found)
		abort();
	return ((function *)found)(a, b, c);
}

static void *plain_new(WORDS)
{
	void *block = next.malloc(a, b, c);

	return block ? block : retry_new("_Znw" SIZE, a, b, c);
}

static void *plain_new_aligned(WORDS)
{
	void *block = size_then_alignment(a, b, c);

	return block ? block : retry_new("_Znw" SIZE ALIGNED, a, b, c);
}

/*
 * Other libraries allocate before this one's constructor runs. dlsym() allocates too: only to
 * report a failure, by when the first four are known, or else it can do without.
 */
static __attribute__((noinline, cold)) function *look_up(function *const *wanted)
{
	if (xp_this_thread.busy)
		return nothing;
	xp_this_thread.busy = true;
#define LOOK_UP(name, symbol, kind, size, stand_in)       \
	next.name = (function *)dlsym(RTLD_NEXT, symbol); \
	next.name = next.name ? next.name : (stand_in);
	FUNCTIONS(LOOK_UP)
	dlerror();
	xp_this_thread.busy = false;
	return *wanted;
}

static inline void *counted(void *block, size_t size, uint64_t used_before, void *caller)
{
	struct xp_sampled_thread *self = &xp_this_thread;

	if (!block || self->used != used_before || (self->used += size + !size) < self->due)
		return block;
	return xp_sampling_allocated(block, size, caller);
}

static inline uint64_t withdrawn(size_t address)
{
	return __builtin_expect(xp_live_blocks_may_have(&xp_this_process.blocks, address), 0) ?
		       xp_sampling_withdraw(address) :
		       0;
}

/* Apart, so that a common free needs no frame. */
static __attribute__((noinline)) void *free_sampled(WORDS, function *release)
{
	uint64_t number = xp_sampling_withdraw(a);

	if (number)
		xp_sampling_settle(number, 0);
	return release(a, b, c);
}

#define ALLOCATES(name, size)                \
	uint64_t used = xp_this_thread.used; \
	return counted(NEXT(name)(a, b, c), size, used, CALLER);

/* NOLINTBEGIN(performance-no-int-to-ptr) */
#define STORES(name, size)                                \
	uint64_t used = xp_this_thread.used;              \
	void *error = NEXT(name)(a, b, c);                \
	if (!(int)(intptr_t)error)                        \
		counted(*(void **)a, size, used, CALLER); \
	return error;

/* A failure leaves the old block, but a size of 0 frees it. */
#define RESIZES(name, size)                                                \
	uint64_t used = xp_this_thread.used, number = withdrawn(a);        \
	void *block = NEXT(name)(a, b, c);                                 \
	if (number)                                                        \
		xp_sampling_settle(number, !block && (size) != 0 ? a : 0); \
	return counted(block, size, used, CALLER);

#define FREES(name, size)                                                             \
	if (__builtin_expect(xp_live_blocks_may_have(&xp_this_process.blocks, a), 0)) \
		return free_sampled(a, b, c, next.name);                              \
	return NEXT(name)(a, b, c);

#define WRAP(name, symbol, kind, size, stand_in)         \
	PUBLIC void *wrap_##name(WORDS) __asm__(symbol); \
	void *wrap_##name(WORDS)                         \
	{                                                \
		kind(name, size)                         \
	}
FUNCTIONS(WRAP)
/* NOLINTEND(performance-no-int-to-ptr) */

/* Else a program that was built with AddressSanitizer would refuse to start behind this library. */
PUBLIC const char *asan_options(void) __asm__("__asan_default_options");
const char *asan_options(void)
{
	return "verify_asan_link_order=0";
}

/* A program's own malloc() comes before any library's, so this call then passes no wrapper. */
static __attribute__((constructor)) void start(void)
{
	function *volatile allocate = wrap_malloc, *volatile release = wrap_free;
	uint64_t used = xp_this_thread.used;

	(void)NEXT(malloc);
	xp_this_thread.busy = true;
	release((size_t)allocate(1, 0, 0), 0, 0);
	xp_this_thread.busy = false;
	xp_sampling_start(xp_this_thread.used == used);
}
