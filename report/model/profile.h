/*
 * The samples of a session, as they were loaded. Only the loaders and xp_symbolize() write a
 * profile. It does not change after that, and is read through selections: see selection.h.
 */
#ifndef XP_REPORT_MODEL_PROFILE_H
#define XP_REPORT_MODEL_PROFILE_H

#include <glib.h>

#include "libbase/interner.h"
#include "libbase/window.h"
#include "libevents/metric.h"
#include "libsession/coverage.h"
#include "libsession/node_index.h"
#include "report/model/lookup.h"
#include "report/model/needs.h"
#include "report/model/sum.h"

#define XP_NONE UINT32_MAX

/* Why some weight has no samples. Its stack's `cpu` is XP_MAX_CPUS plus this. */
enum xp_unseen_kind {
	XP_LOST,
	XP_UNSAMPLED,
	XP_UNSEEN_KINDS,
};

#define XP_LOST_NAME "[lost]"
#define XP_UNSAMPLED_NAME "[unsampled]"

/* Beside the stored flags: the context of such weight, whose names say its kind. */
enum {
	XP_CONTEXT_UNSEEN = 0x80
};

/* Likewise: the event that is a copy of the waits, for their wakers. */
enum {
	XP_EVENT_OF_WAKERS = 1 << 30
};

struct xp_profile_event {
	struct xp_event_info info;
	bool mixed; /* appended recordings sampled it in different ways */
	struct xp_tally tally;
	uint64_t cpu_ns, elapsed_ns;	   /* while it was being recorded */
	struct xp_grand_total grand_total; /* of the stacks */
	double unseen;			   /* the part of that which has no samples */
	struct xp_sum idle;		   /* left out of the stacks */
};

struct xp_profile_image {
	struct xp_image_info info;
	GArray *symbols; /* struct xp_symbol_info: saved with the session; may be NULL */
	bool unwanted;	 /* xp_symbolize() is not to open it */

	/* Set by xp_symbolize(). */
	GPtrArray *attempts;  /* struct xp_attempt: where its files were sought; may be NULL */
	const char *no_lines; /* why some of its lines or inlined calls are unknown, or NULL */
};

/* One allocation. */
struct xp_attempt {
	const char *outcome;
	char path[];
};

struct xp_source_position {
	const char *file; /* NULL if unknown; equal ones have one address */
	uint32_t line;	  /* 0 if the code belongs to none */
};

/* A call that the compiler has replaced by the callee's code. */
struct xp_inlined_call {
	const char *symbol; /* NULL if unknown */
	struct xp_source_position site;
	uint32_t declared;   /* tells apart callees of one name: a hash of their line and column */
	uint32_t outer;	     /* the call that holds the site, plus 1; or 0 */
	uint32_t first_line; /* on which the callee is declared, or 0 */
	uint32_t discriminator; /* of the site: tells the blocks of a line apart */
};

/* A function's `unresolved`, if its binary is at hand. */
#define XP_NO_SYMBOLS "it has no symbols for this code; install its debug symbols"

/* What the samples at some addresses are credited to. */
struct xp_function {
	const char *symbol;	/* as the binary has it, or made up for code without a name */
	const char *unresolved; /* why there is no name, or NULL */
	const char *scope;	/* the source file of a static function or a runtime's, or NULL */
	const char *short_file; /* of a runtime's: the end of `scope` that no other file has */
	const char *aliases;	/* its other symbols, a line each; or NULL */
	uint32_t image;
	uint64_t start;			 /* its address, or in a runtime its first line; or 0 */
	struct xp_source_position entry; /* see struct xp_needs; a runtime's always has it */
	const char *go_name;		 /* as `first_line`: Go's own, where a symbol may differ */
	uint32_t first_line;		 /* with `declarations` among the needs; or 0 */
	char *name;			 /* a cache for xp_function_name() */
	char **spellings;		 /* a cache for xp_functions_matching() */
	enum xp_name_style style;
	bool inlined;
	bool of_runtime; /* it is in a runtime's image, and no binary has its name */
	bool shared;	 /* some alias looks like another function, whose code was the same */
};

/* A distinct address. The fields from `function` on are set by xp_symbolize(). */
struct xp_place {
	uint64_t offset;
	uint32_t image;
	uint32_t function;
	uint64_t address;		  /* as a disassembly shows it; in a runtime, its line */
	struct xp_source_position source; /* within the innermost inlined call */
	uint32_t call;			  /* that call, plus 1; or 0 */
};

/* How a recording went. */
struct xp_run_result {
	uint64_t elapsed_ns;
	uint64_t ending; /* as in struct xp_progress */
	bool partial;	 /* a part of it is outside the window, or was removed */
};

/* A step of a timeline. */
struct xp_period {
	uint64_t start_unix_ns;
	uint64_t recorded_ns; /* for how much of it a recorder ran */
	uint64_t busy_ns; /* the target's CPU time: by a clock's samples, or else by the counters */
	uint64_t lost;
};

/* Some samples' use of memory: see data_access.h. */
struct xp_data_access {
	uint64_t address, offset; /* as in struct xp_row_data, where they are needed; else 0 */
	uint64_t source;
	uint32_t image; /* XP_NONE if they have no address */
	uint32_t latency;

	/* Set by xp_variables_name(), for an address in a binary. Each is NULL if there is none. */
	const char *variable, *section;
	uint64_t variable_start;
};

/* Where a branch went: see branches.h. */
struct xp_jump {
	uint32_t to, start; /* as in struct xp_branch */
	uint32_t flags;	    /* enum xp_branch_flag */
};

/* Who ended some waits, and the futex that they were for: see wakers.h and locks.h. */
struct xp_wait_detail {
	struct xp_node waker;	/* its leaf, which is XP_NONE if there is none, and its callers */
	uint32_t waker_context; /* XP_NONE if that is none of the target's threads */
	uint8_t waker_end;	/* enum xp_walk_end */
	uint8_t futex;		/* enum xp_futex_kind */
	uint32_t access;	/* the futex's, plus 1; or 0 */
	uint32_t context;	/* one of its process */
};

/* What some thread's allocations and frees came to in one slice. */
struct xp_heap_change {
	uint64_t unix_ns;
	int64_t bytes;
	uint32_t context;
};

/* The samples that agree in everything but time, or its finer part. */
struct xp_stack {
	uint32_t event, context, cpu, period;
	uint32_t place;	 /* of the leaf */
	uint32_t caller; /* a node; 0 for none */
	uint32_t origin; /* its index in the profile */
	uint32_t detail; /* its access or its wait's detail, plus 1; or 0. Of a branch, its jump. */
	uint8_t end;	 /* enum xp_walk_end */
	bool unseen;	 /* see load/unseen.h */
	bool minor;	 /* unsampled, and in no total: it may matter only in a part of the time */
	bool left_out;	 /* of a selection, by --focus or --ignore */
	bool cancels;	 /* its blocks were both allocated and freed in what was loaded */
	bool has_waker;	 /* in a selection: its leaf is that of the thread that ended its wait */
	uint8_t wait_kind; /* enum xp_wait_kind, in a selection that has classed its waits */
	struct xp_sum sum;
};

/*
 * When some of a stack's weight was taken, in Unix time. Samples have an empty `time`, which is the
 * middle of their slice. A wait, and weight that was not seen, is spread evenly over its time.
 */
struct xp_occurrence {
	struct xp_window time;
	uint32_t stack, count;
	double weight;
};

/* A weight that was not seen between two flushes, notable or not. */
struct xp_doubt {
	struct xp_window time; /* the part in the profile's window */
	double share;	       /* of all the time between the two */
	double weight, grain;  /* in all that time; and of one sample */
	uint32_t event;
	enum xp_unseen_kind kind;
	bool idle;
};

/* Everything refers to everything else by its index in these arrays. */
struct xp_profile {
	char *path, *dir;     /* of the session, and of its directory */
	GArray *runs;	      /* struct xp_run_info, one for each recording */
	GArray *run_results;  /* struct xp_run_result, for each of those */
	GArray *events;	      /* struct xp_profile_event */
	GArray *images;	      /* struct xp_profile_image */
	GArray *contexts;     /* struct xp_context_info */
	GArray *places;	      /* struct xp_place */
	GArray *nodes;	      /* struct xp_node, whose `location` is a place */
	GArray *stacks;	      /* struct xp_stack */
	GArray *accesses;     /* struct xp_data_access */
	GArray *waits;	      /* struct xp_wait_detail */
	GArray *heap_changes; /* struct xp_heap_change, in no order, and also from before the window
			       */
	GArray *branches;  /* struct xp_stack, whose place is a branch, and which has no caller */
	GArray *jumps;	   /* struct xp_jump */
	GArray *functions; /* struct xp_function */
	GArray *calls;	   /* struct xp_inlined_call */
	GArray *metrics;   /* struct xp_metric_info, as recorded */
	GArray *periods;   /* struct xp_period, as recorded; none without a timeline */
	GArray *trace;	   /* struct xp_occurrence, in no order; see trace.h */
	GArray *doubts;	   /* struct xp_doubt; with `trace` or `doubts` among the needs */
	GHashTable *notes; /* the last value of each key */
	GStringChunk *strings;
	struct xp_needs needs; /* that it was loaded for */
	struct xp_lookup lookup;

	struct xp_coverage coverage;
	uint64_t elapsed_ns, cpu_ns, idle_ns;
	uint64_t period_ns;
	uint64_t start_unix_ns; /* of the session, whatever the window; 0 for a fleet */
	uint64_t resolution_ns; /* the most that a sample's time is rounded to */
	struct xp_window asked; /* by --since and --until, and widened to the resolution */
	bool widened;
	struct xp_window span; /* of what was loaded; if that is nothing, of the session */
	uint64_t missing;      /* samples that were stored and could not be read */
	uint64_t named_late;   /* samples in JIT code that was announced well after them */
	bool has_callers;      /* recorded, and loaded */
	bool live, unfinished;
	bool metrics_differ; /* between its hosts, so that none is the default */
	GPtrArray *warnings; /* about damaged files */
	GPtrArray *remarks;  /* further caveats, from whoever loaded it */
};

#define XP_AT(array, type, index) (&g_array_index(array, struct type, index))

/* Each takes a profile or a selection. */
#define XP_READ(array, type, index) ((const struct type *)XP_AT(array, type, index))
#define XP_EVENT(from, index) XP_READ((from)->events, xp_profile_event, index)
#define XP_IMAGE(from, index) XP_READ((from)->images, xp_profile_image, index)
#define XP_CONTEXT(from, index) XP_READ((from)->contexts, xp_context_info, index)
#define XP_PLACE(from, index) XP_READ((from)->places, xp_place, index)
#define XP_NODE(from, index) XP_READ((from)->nodes, xp_node, index)
#define XP_STACK(from, index) XP_READ((from)->stacks, xp_stack, index)
#define XP_FUNCTION(from, index) XP_READ((from)->functions, xp_function, index)
#define XP_IMAGE_AT(from, place) XP_IMAGE(from, XP_PLACE(from, place)->image)
#define XP_FUNCTION_AT(from, place) XP_FUNCTION(from, XP_PLACE(from, place)->function)

#define XP_RUN(profile, index) XP_READ((profile)->runs, xp_run_info, index)

struct xp_profile *xp_profile_new(void);
void xp_profile_free(struct xp_profile *profile);

/* Makes it as new, but for its `lookup`. */
void xp_profile_reset(struct xp_profile *profile);

uint64_t xp_profile_samples(const struct xp_profile *profile);

/* Its first event of a kind, or XP_NONE. */
uint32_t xp_profile_event_of_kind(const struct xp_profile *profile, enum xp_kind_id kind);

static inline bool xp_profile_has_heap(const struct xp_profile *profile)
{
	return xp_profile_event_of_kind(profile, XP_KIND_ALLOCATED) != XP_NONE;
}

static inline bool xp_stack_is_wait(const struct xp_profile *profile, const struct xp_stack *stack)
{
	return xp_event_is(&XP_EVENT(profile, stack->event)->info, XP_KIND_OFF_CPU);
}

/* An array of struct xp_node that has only the root. */
GArray *xp_nodes_new(void);

/* An empty array of struct xp_function, which frees their cached names. */
GArray *xp_functions_new(void);
GArray *xp_functions_copy(const GArray *functions);

/* Sets `places` (uint32_t) to a stack's frames, innermost first. */
void xp_stack_frames(const GArray *nodes, const struct xp_stack *stack, GArray *places);

/* As JSON has it. */
static inline const char *xp_measure_unit(const struct xp_profile_event *measure)
{
	if (measure->grand_total.is_ratio)
		return "ratio";
	return xp_event_kind(&measure->info)->unit->name;
}

struct xp_event_coverage xp_event_coverage(const struct xp_profile_event *event);

/* Finds equal things while a profile is loaded. A zeroed struct is empty. */
struct xp_profile_index {
	struct xp_interner images, places;
	struct xp_node_index nodes;
};

void xp_profile_index_clear(struct xp_profile_index *index);

/* Each gives the index of such a thing, and adds it if it is new. */
uint32_t xp_profile_image(struct xp_profile *profile, struct xp_profile_index *index,
			  struct xp_key key, const struct xp_image_info *info);
uint32_t xp_profile_place(struct xp_profile *profile, struct xp_profile_index *index,
			  uint32_t image, uint64_t offset);
uint32_t xp_profile_node(struct xp_profile *profile, struct xp_profile_index *index,
			 struct xp_node node);

/* Notes one more way in which the event at `index`, which may be the next, was sampled. */
struct xp_profile_event *xp_profile_event(struct xp_profile *profile, uint32_t index,
					  const struct xp_event_info *info);

/* Its strings are the profile's. Of two with one name, the later holds. */
void xp_profile_metric(struct xp_profile *profile, const struct xp_metric_info *metric);

void xp_image_add_symbol(struct xp_profile_image *image, const struct xp_symbol_info *symbol);

static inline bool xp_image_is_kernel(const struct xp_profile_image *image)
{
	return image->info.kind == XP_IMAGE_KERNEL || image->info.kind == XP_IMAGE_MODULE;
}

static inline bool xp_image_is_runtime(const struct xp_profile_image *image)
{
	return image->info.kind == XP_IMAGE_RUNTIME;
}

/* Its path is no code, but says what a thread was waiting for, or why there is no sample. */
static inline bool xp_image_is_state(const struct xp_profile_image *image)
{
	return image->info.kind == XP_IMAGE_UNMAPPED && !*image->info.problem;
}

/* perf can record without times. */
static inline bool xp_profile_is_timeless(const struct xp_profile *profile)
{
	return !profile->elapsed_ns && profile->stacks->len &&
	       xp_coverage_is_imported(&profile->coverage);
}

/* Names of events, or a metric, without the modifiers that leave what is counted alone. Free it. */
char *xp_plain_events(const char *text);

/* Borrowed from the image's path. */
const char *xp_image_base_name(const struct xp_profile_image *image);

/* XP_LOST_NAME or XP_UNSAMPLED_NAME; NULL for a stack that has samples. */
static inline const char *xp_stack_unseen_name(const struct xp_profile *profile,
					       const struct xp_stack *stack)
{
	return stack->unseen ? XP_CONTEXT(profile, stack->context)->thread_name : NULL;
}

/* Callers may be missing from it. */
static inline bool xp_stack_is_incomplete(const struct xp_stack *stack)
{
	return stack->end != XP_WALK_ROOT && stack->end != XP_WALK_NONE;
}

/* It does not reach its root. */
static inline bool xp_stack_is_truncated(const struct xp_stack *stack)
{
	return xp_stack_is_incomplete(stack) && stack->end != XP_WALK_SKIPPED;
}

#endif
