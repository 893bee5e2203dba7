/*
 * Stands before the program's allocator. Each wrapper calls the function that the program would
 * have called without it, and counts the result. They all take their arguments as three words, and
 * pass those on as they came.
 *
 * One function of an allocator may call another, as `operator new` calls malloc(). The inner one
 * has then counted the block, which the outer one sees in the thread's count.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/source/heap/preload/exports.h"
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
 * nothing else defines it. Only a weak reference can then have reached it: see exports.h.
 */
/* clang-format off */
#define FUNCTIONS(X) \
	X(malloc, "malloc", ALLOCATES, a, nothing) \
	X(calloc, "calloc", ALLOCATES, a * b, nothing) \
	X(realloc, "realloc", RESIZES, b, nothing) \
	X(free, "free", FREES, 0, nothing) \
	X(memalign, "memalign", ALLOCATES, b, nothing) \
	X(aligned_alloc, "aligned_alloc", ALLOCATES, b, wrap_memalign) \
	X(posix_memalign, "posix_memalign", STORES, c, nothing) \
	X(valloc, "valloc", ALLOCATES, a, nothing) \
	X(pvalloc, "pvalloc", ALLOCATES, a, nothing) \
	X(cfree, "cfree", FREES, 0, wrap_free) \
	X(free_sized, "free_sized", FREES, 0, wrap_free) \
	X(free_aligned_sized, "free_aligned_sized", FREES, 0, wrap_free) \
	X(mallocx, "mallocx", ALLOCATES, a, plain_mallocx) \
	X(rallocx, "rallocx", RESIZES, b, wrap_realloc) \
	X(dallocx, "dallocx", FREES, 0, wrap_free) \
	X(sdallocx, "sdallocx", FREES, 0, wrap_free) \
	X(tc_malloc, "tc_malloc", ALLOCATES, a, wrap_malloc) \
	X(tc_calloc, "tc_calloc", ALLOCATES, a * b, wrap_calloc) \
	X(tc_realloc, "tc_realloc", RESIZES, b, wrap_realloc) \
	X(tc_memalign, "tc_memalign", ALLOCATES, b, wrap_memalign) \
	X(tc_posix_memalign, "tc_posix_memalign", STORES, c, wrap_posix_memalign) \
	X(tc_free, "tc_free", FREES, 0, wrap_free) \
	X(tc_free_sized, "tc_free_sized", FREES, 0, wrap_free) \
	OPERATORS(X, one, "_Znw", "_ZdlPv") \
	OPERATORS(X, array, "_Zna", "_ZdaPv")

#define OPERATORS(X, form, new, delete) \
	X(form##_new, new SIZE, ALLOCATES, a, wrap_malloc) \
	X(form##_new_nothrow, new SIZE NOTHROW, ALLOCATES, a, wrap_malloc) \
	X(form##_new_aligned, new SIZE ALIGNED, ALLOCATES, a, size_then_alignment) \
	X(form##_new_aligned_nothrow, new SIZE ALIGNED NOTHROW, ALLOCATES, a, size_then_alignment) \
	X(form##_delete, delete, FREES, 0, wrap_free) \
	X(form##_delete_sized, delete SIZE, FREES, 0, wrap_free) \
	X(form##_delete_nothrow, delete NOTHROW, FREES, 0, wrap_free) \
	X(form##_delete_aligned, delete ALIGNED, FREES, 0, wrap_free) \
	X(form##_delete_sized_aligned, delete SIZE ALIGNED, FREES, 0, wrap_free) \
	X(form##_delete_aligned_nothrow, delete ALIGNED NOTHROW, FREES, 0, wrap_free)
/* clang-format on */

#define PUBLIC __attribute__((visibility("default")))
#define WORDS size_t a, size_t b, size_t c
#define CALLER __builtin_return_address(0)
#define NEXT(name) (__builtin_expect(next.name != NULL, 1) ? next.name : look_up_##name())

enum {
	MALLOCX_ALIGNMENT = 0x3f,
	MALLOCX_ZERO = 0x40
};

typedef void *function(WORDS);

#define MEMBER(name, ...) function *name;
static struct {
	FUNCTIONS(MEMBER)
} next;

#define DECLARE(name, symbol, ...) PUBLIC void *wrap_##name(WORDS) __asm__(symbol);
FUNCTIONS(DECLARE)

static void *nothing(WORDS)
{
	(void)a, (void)b, (void)c;
	return NULL;
}

static void *size_then_alignment(WORDS)
{
	return wrap_memalign(b, a, c);
}

static void *plain_mallocx(WORDS)
{
	void *block = size_then_alignment(a, (size_t)1 << (b & MALLOCX_ALIGNMENT), c);

	return block && (b & MALLOCX_ZERO) ? memset(block, 0, a) : block;
}

/*
 * Other libraries allocate before this one's constructor runs. dlsym() allocates too, but only to
 * report a failure, and it can do without.
 */
static function *look_up(function **slot, const char *symbol, function *stand_in)
{
	bool was_busy = xp_this_thread.busy;
	static XP_THREAD_LOCAL volatile bool is_looking;
	function *found;

	if (is_looking)
		return nothing;
	xp_this_thread.busy = is_looking = true;
	found = (function *)dlsym(RTLD_NEXT, symbol);
	/* A success clears the error, which the program would otherwise get from dlerror(). */
	if (!found)
		(void)dlsym(RTLD_NEXT, "malloc");
	is_looking = false;
	xp_this_thread.busy = was_busy;
	return *slot = found ? found : stand_in;
}

#define LOOK_UP(name, symbol, kind, size, stand_in)                           \
	static __attribute__((noinline, cold)) function *look_up_##name(void) \
	{                                                                     \
		return look_up(&next.name, symbol, stand_in);                 \
	}
FUNCTIONS(LOOK_UP)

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

/* NOLINTBEGIN(performance-no-int-to-ptr,bugprone-macro-parentheses) */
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
		return free_sampled(a, b, c, NEXT(name));                             \
	return NEXT(name)(a, b, c);

#define WRAP(name, symbol, kind, size, stand_in) \
	void *wrap_##name(WORDS)                 \
	{                                        \
		kind(name, size)                 \
	}
FUNCTIONS(WRAP)
/* NOLINTEND(performance-no-int-to-ptr,bugprone-macro-parentheses) */

/* glibc's calls realloc(), so a wrapper round it would count the new block before the old is freed.
 */
PUBLIC void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
	if (!__builtin_mul_overflow(nmemb, size, &size))
		return wrap_realloc((size_t)ptr, size, 0);
	errno = ENOMEM;
	return NULL;
}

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

#define HIDE_IF_ALONE(name, symbol, kind, size, stand_in) \
	if (NEXT(name) == (stand_in))                     \
		xp_exports_hide(symbol);
	FUNCTIONS(HIDE_IF_ALONE)
	xp_this_thread.busy = true;
	release((size_t)allocate(1, 0, 0), 0, 0);
	xp_this_thread.busy = false;
	xp_sampling_start(xp_this_thread.used == used);
}
