#include "report/model/wait_kinds.h"

#include <string.h>

#include "report/model/machinery.h"

#define LIBC "_*(?:GI_+)?(?:libc_|new_)?"
#define KERNEL "kernel:" /* comes before the symbol of each of its functions */

/* Rust's and C++'s symbols are mangled. */
const struct xp_wait_facts xp_wait_facts[XP_WAIT_KINDS] = {
	/* clang-format off */
	[XP_WAIT_OTHER] = { "futex", XP_NEVER_IDLE, NULL, NULL },
	[XP_WAIT_GIL] = { "GIL", XP_NEVER_IDLE, "[Python's GIL]", "take_gil" },
	[XP_WAIT_MONITOR] = { "monitor", XP_NEVER_IDLE, "[Java's monitors]",
		"_ZN(?:13ObjectMonitor\\d+(?:[Ee]nter|[Rr]eenter)|18InterpreterRuntime12monitorenter|"
		"13SharedRuntime\\d+(?:complete_monitor_locking|monitor_enter))" },
	[XP_WAIT_JAVA_LOCK] = { "Java lock", XP_NEVER_IDLE, "[Java's locks]",
		"java\\.util\\.concurrent\\.locks\\.(?:Reentrant(?:ReadWrite)?|Stamped)Lock" },
	[XP_WAIT_JAVA_SLEEP] = { "sleep", XP_IDLE_IF_THREAD_IS, "[Java's sleeps]",
		"JVM_Sleep|java\\.lang\\.Thread\\.sleep" },
	[XP_WAIT_JAVA_PARK] = { "condition variable", XP_ALWAYS_IDLE, "[Java's conditions]",
		"Unsafe_Park|JVM_MonitorWait|jdk\\.internal\\.misc\\.Unsafe\\.park|java\\.lang\\.Object\\.wait" },
	[XP_WAIT_RWLOCK] = { "read-write lock", XP_NEVER_IDLE, NULL,
		LIBC "pthread_rwlock_\\w*(?:rd|wr)lock|_[ZR].*RwLock\\d+(?:\\w+_contended|lock_\\w+_slow)|"
		"LWLock(?:Acquire|WaitForVar)" },
	[XP_WAIT_MUTEX] = { "mutex", XP_NEVER_IDLE, NULL,
		LIBC "(?:pthread_mutex_(?:timed|clock|cond_)?lock|lll_lock_wait|mtx_(?:timed)?lock)|"
		"_[ZR].*Mutex\\d+(?:lock_contended|lock_slow|LockSlow)|runtime\\.lock2|gomp_mutex_lock_slow|ProcSleep$" },
	[XP_WAIT_ONCE] = { "initialization", XP_NEVER_IDLE, NULL, LIBC "(?:pthread_once|cxa_guard_acquire)" },
	[XP_WAIT_JOIN] = { "join", XP_ALWAYS_IDLE, NULL,
		LIBC "(?:pthread_(?:clock|timed)?join|thrd_join|wait(?:4|3|pid|id)$)|" KERNEL "do_wait$|Thread\\.join$|_shutdown$" },
	[XP_WAIT_CONDITION] = { "condition variable", XP_ALWAYS_IDLE, NULL,
		LIBC "(?:pthread_cond_(?:timed|clock)?wait|cnd_(?:timed)?wait)|"
		"_[ZR].*(?:Condvar\\d+wait|thread\\w*\\d+park|Parker\\d+park)|"
		"Condition\\.wait$|_queue_SimpleQueue_get|_worker$|runtime\\.notet?sleep" },
	[XP_WAIT_PYTHON_LOCK] = { "Python lock", XP_NEVER_IDLE, NULL, "PyThread_acquire_lock|_PyMutex_Lock" },
	[XP_WAIT_SEMAPHORE] = { "semaphore", XP_ALWAYS_IDLE, NULL,
		LIBC "sem_(?:timed|clock)?wait|" KERNEL "_*do_semtimedop" },
	[XP_WAIT_EVENTS] = { "futex", XP_ALWAYS_IDLE, NULL,
		LIBC "(?:epoll_p?wait|p?poll$|p?select$|accept4?$|sig(?:timedwait|suspend|wait)|pause$)|"
		KERNEL "(?:do_(?:epoll_wait|sys_poll|select|accept|sigtimedwait)|core_sys_select|io_cqring_wait)|"
		"runtime\\.(?:\\w+\\.)?(?:[eE]poll[wW]ait|netpoll)" },
	[XP_WAIT_BARRIER] = { "barrier", XP_IDLE_IF_THREAD_IS, NULL,
		LIBC "pthread_barrier_wait|gomp_\\w*barrier_wait" },
	[XP_WAIT_FUTEX] = { "futex", XP_IDLE_IF_THREAD_IS, NULL, KERNEL "_*(?:do_futex|futex_|\\w*sys_futex)" },
	[XP_WAIT_SLEEP_OR_READ] = { "futex", XP_IDLE_IF_THREAD_IS, NULL,
		LIBC "(?:(?:clock_)?nanosleep|recv(?:from|msg)?$)|runtime\\.usleep|"
		KERNEL "(?:(?:do|hrtimer)_nanosleep|(?:\\w*pipe|sock|tty|eventfd|timerfd|signalfd|inotify|fuse_dev)_read)" },
	/* clang-format on */
};

/* The files, and the functions in other files, that only carry out a wait or a waking. */
/* clang-format off */
static const char *const of_libraries = "(?:lib(?:c|pthread|stdc\\+\\+|c\\+\\+|gomp|uv)|ld-[\\w-]+)(?:-[\\d.]+)?\\.so|\\[vdso]|_queue\\.cpython";
static const char *const of_means =
	LIBC "(?:pthread_|lll_|futex_|sem_(?:wait|post)|syscall)|uv_+(?:cond|mutex|sem|rwlock)_|_ZN?K?St|_ZL?\\d+__gthread|_[ZR]\\w*?(?:3std|4core|11parking_lot|4absl)|"
	"(?:java\\.util\\.concurrent|jdk\\.internal\\.misc|sun\\.nio|java\\.lang\\.Object)\\.|java\\.lang\\.Thread\\.(?:join|sleep)|"
	"(?:Condition|Event|Semaphore|Queue|Thread)\\.(?:wait|notify|set|acquire|release|get|put|join|_wait|__e)|"
	"runtime\\.futex|PGSemaphore|LWLock|WaitEventSetWait|WaitLatch|SetLatch";
/* clang-format on */

struct part {
	bool is_known, is_means, is_kernel, is_python, is_c_condition;
	uint8_t kind;
};

void xp_wait_classer_clear(struct xp_wait_classer *classer)
{
	g_clear_pointer(&classer->functions, g_array_unref);
}

static bool starts(GRegex **compiled, const char *pattern, const char *text)
{
	if (!*compiled)
		*compiled = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
	return g_regex_match(*compiled, text, 0, NULL);
}

/* A program's own Python function may have any name. */
static char *text_to_match(const struct xp_profile_image *image, const struct xp_function *function)
{
	static GRegex *standard;

	if (xp_image_is_runtime(image) && xp_image_language(&image->info) == XP_PYTHON &&
	    !starts(&standard, ".*/python[^/]*/(?:threading|queue|concurrent/futures/thread)\\.py$",
		    function->scope ? function->scope : ""))
		return g_strdup("");
	return g_strconcat(xp_image_is_kernel(image) ? KERNEL : "", function->symbol, NULL);
}

static struct part part_of(const struct xp_selection *selection, const struct xp_function *function)
{
	static GRegex *of_kind[XP_WAIT_KINDS], *library, *means, *condition;
	const struct xp_profile_image *image = XP_IMAGE(selection, function->image);
	enum xp_language language = xp_image_is_runtime(image) ? XP_NO_LANGUAGE :
								 xp_image_language(&image->info);
	struct part part = { true, .is_kernel = xp_image_is_kernel(image),
			     .is_python = language == XP_PYTHON };
	g_autofree char *text = text_to_match(image, function);

	part.is_c_condition = starts(&condition, LIBC "pthread_cond_", text);
	for (int kind = XP_WAIT_KINDS; --kind;)
		if (starts(&of_kind[kind], xp_wait_facts[kind].pattern, text))
			part.kind = (uint8_t)kind;
	part.is_means = part.is_kernel || xp_machinery_of(language, function) ||
			starts(&library, of_libraries, xp_image_base_name(image)) ||
			starts(&means, of_means, text);
	return part;
}

static struct part part_at(struct xp_wait_classer *classer, uint32_t place)
{
	uint32_t function = XP_PLACE(classer->selection, place)->function;
	struct part *part;

	if (!classer->functions)
		classer->functions = g_array_new(FALSE, TRUE, sizeof(struct part));
	if (function >= classer->functions->len)
		g_array_set_size(classer->functions, classer->selection->functions->len);
	part = XP_AT(classer->functions, part, function);
	if (!part->is_known)
		*part = part_of(classer->selection, XP_FUNCTION(classer->selection, function));
	return *part;
}

/* It looks as far as the first of the program's own functions. */
enum xp_wait_kind xp_wait_kind_of(struct xp_wait_classer *classer, const struct xp_stack *whole)
{
	const struct xp_profile *profile = classer->selection->profile;
	enum xp_wait_kind kind = XP_WAIT_OTHER;
	struct xp_stack stack = *whole;
	struct part callee = { 0 };

	for (;; xp_stack_drop_leaf(classer->selection, &stack)) {
		struct part part = part_at(classer, stack.place);
		enum xp_wait_kind told = part.kind;

		/* A stripped Python has no take_gil(), but nothing else in it has a condition. */
		if (part.is_python && callee.is_c_condition)
			told = XP_WAIT_GIL;
		if (told && (!kind || told < kind))
			kind = told;
		if (!part.is_means || !stack.caller)
			break;
		callee = part;
	}
	if (!profile->needs.locks || !xp_wait_is_on_futex(classer, whole))
		return kind;
	if (XP_AT(profile->waits, xp_wait_detail, whole->detail - 1)->futex != XP_FUTEX_OF_MUTEX)
		return kind ? kind : XP_WAIT_FUTEX;
	/*
	 * A thread that leaves a condition variable takes its mutex again. A nameless futex may
	 * only look like a mutex, so it keeps its name, but is not taken for idle.
	 */
	return kind == XP_WAIT_CONDITION ? XP_WAIT_MUTEX :
	       kind == XP_WAIT_FUTEX	 ? XP_WAIT_OTHER :
					   kind;
}

bool xp_wait_is_on_futex(struct xp_wait_classer *classer, const struct xp_stack *whole)
{
	struct xp_stack stack = *whole;

	if (!stack.detail ||
	    !XP_AT(classer->selection->profile->waits, xp_wait_detail, stack.detail - 1)->futex)
		return false;
	if (!part_at(classer, stack.place).is_kernel)
		return true;
	while (part_at(classer, stack.place).kind != XP_WAIT_FUTEX && stack.caller)
		xp_stack_drop_leaf(classer->selection, &stack);
	return part_at(classer, stack.place).kind == XP_WAIT_FUTEX;
}

void xp_wait_trim_to_code(struct xp_wait_classer *classer, struct xp_stack *stack)
{
	const struct xp_selection *selection = classer->selection;
	struct xp_stack own;

	while (stack->caller && part_at(classer, stack->place).is_kernel &&
	       !xp_image_is_state(
		       XP_IMAGE_AT(selection, XP_NODE(selection, stack->caller)->location)))
		xp_stack_drop_leaf(selection, stack);
	for (own = *stack; own.caller && part_at(classer, own.place).is_means;)
		xp_stack_drop_leaf(selection, &own);
	if (!part_at(classer, own.place).is_means &&
	    strcmp(XP_FUNCTION_AT(selection, own.place)->symbol, "_start") != 0 &&
	    !xp_image_is_state(XP_IMAGE_AT(selection, own.place)))
		*stack = own;
}
