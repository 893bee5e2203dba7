/*
 * CPython keeps its frames on the heap, where the next call overwrites them. So they are read at
 * the sample (walker.h), and here that reading becomes frames.
 */
#include "daemon/stack/runtime/python/build.h"
#include "daemon/stack/runtime/python/codes.h"
#include "daemon/stack/runtime/python/merge.h"
#include "daemon/stack/runtime/python/remote.h"
#include "daemon/stack/runtime/runtime.h"

XP_BPF_OBJECT(xp_python_reader, "daemon/stack/runtime/python/reader.bpf.o");

G_STATIC_ASSERT(sizeof(struct xp_python_order) <= XP_ORDER_WORDS * sizeof(uint64_t));

static const char too_deep[] = "only the innermost 1024 Python frames are read";
static const char needs_bpf[] =
	"Python's functions are read at each sample, which takes BPF; record as root, or with --runtimes=pause.";

struct process {
	struct xp_python_codes codes;
	struct xp_python_watch *watch;
	GArray *wanted;	  /* struct xp_python_item: frames whose code is not known */
	GByteArray *late; /* the descriptions of those */
	bool has_trampolines;
};

static struct process *process_of(struct xp_vm *vm)
{
	struct process *process = vm->state;

	if (process)
		return process;
	process = g_new0(struct process, 1);
	xp_python_codes_init(&process->codes);
	process->wanted = g_array_new(FALSE, FALSE, sizeof(struct xp_python_item));
	return vm->state = process;
}

static void forget(struct xp_vm *vm)
{
	struct process *process = vm->state;

	xp_python_codes_clear(&process->codes);
	g_free(process->watch);
	g_array_unref(process->wanted);
	g_clear_pointer(&process->late, g_byte_array_unref);
	g_free(process);
}

/* One serves each sample in turn. */
static struct xp_python_stack *empty_stack(const struct xp_vm *vm)
{
	struct xp_python_stack *python = vm->family->state;

	if (!python) {
		vm->family->state = python = g_new(struct xp_python_stack, 1);
		*python = (struct xp_python_stack){
			g_array_new(FALSE, FALSE, sizeof(struct xp_frame)),
			g_array_new(FALSE, FALSE, sizeof(struct xp_python_run)),
			g_array_sized_new(FALSE, FALSE, sizeof(struct xp_frame), 1),
			.collection = xp_vm_function(vm, "[garbage collection]", "", 0),
			.compilation = xp_vm_function(vm, "[compilation]", "", 0)
		};
	}
	g_array_set_size(python->frames, 0);
	g_array_set_size(python->runs, 0);
	python->is_collecting = false;
	return python;
}

static void forget_all(struct xp_vm_family *family)
{
	struct xp_python_stack *python = family->state;

	g_array_unref(python->frames);
	g_array_unref(python->runs);
	g_array_unref(python->natives);
	g_free(python);
}

static void add_frame(struct xp_vm *vm, struct xp_python_stack *python,
		      const struct xp_python_item *item)
{
	struct process *process = vm->state;
	const struct xp_python_code *code = xp_python_codes_find(&process->codes,
								 item->fingerprint);
	struct xp_frame frame;

	if (!code && item->fingerprint)
		g_array_append_vals(process->wanted, item, 1);
	if (!item->fingerprint)
		frame = xp_vm_unknown_frame(vm, "its code was on a page that was not in memory");
	else if (!code || !code->function)
		frame = xp_vm_unknown_frame(vm, !code && vm->failure ? vm->failure :
								       "its code had been freed");
	else if (code->is_hidden)
		return;
	else
		frame = xp_vm_frame(vm, code->function,
				    xp_python_code_line(&process->codes, code, item->value));
	g_array_append_val(python->frames, frame);
}

static void end_run(struct xp_python_stack *python, uint64_t anchor)
{
	struct xp_python_run run = { python->frames->len, anchor };
	GArray *runs = python->runs;

	if (run.end >
	    (runs->len ? g_array_index(runs, struct xp_python_run, runs->len - 1).end : 0))
		g_array_append_val(runs, run);
}

static struct xp_python_stack *take_reading(struct xp_vm *vm, const struct xp_reading *reading)
{
	struct xp_cursor cur = xp_cursor_over(reading->bytes, reading->size);
	struct xp_python_stack *python = empty_stack(vm);
	struct process *process = process_of(vm);
	const struct xp_python_item *item;

	g_array_set_size(process->wanted, 0);
	while ((item = xp_python_codes_next(&process->codes, vm, &cur)) &&
	       item->kind < XP_PYTHON_WHOLE)
		if (item->kind == XP_PYTHON_FRAME)
			add_frame(vm, python, item);
		else if (item->kind == XP_PYTHON_RUN)
			end_run(python, item->address);
		else
			python->is_collecting = true;
	end_run(python, 0);
	if (!item)
		python->lacking = "the collector was behind, and had no room for the frames";
	else if (item->kind == XP_PYTHON_WHOLE && python->frames->len)
		python->lacking = NULL;
	else if (item->kind == XP_PYTHON_TOO_DEEP && python->frames->len)
		python->lacking = too_deep;
	else
		python->lacking = "the interpreter was changing its frames";
	return python;
}

static void read_wanted(struct xp_vm *vm)
{
	struct process *process = vm->state;

	for (guint i = 0; i < process->wanted->len && process->late->len < XP_MAX_READING_BYTES;
	     i++)
		xp_python_read_code(vm, &g_array_index(process->wanted, struct xp_python_item, i),
				    process->late);
}

/* A description may have gone with a lost sample, or been on a page that BPF could not read. */
static bool learn_wanted(struct xp_vm *vm)
{
	struct process *process = vm->state;
	struct xp_cursor late;

	g_clear_pointer(&process->late, g_byte_array_unref);
	process->late = g_byte_array_new();
	if (!xp_vm_inspect(vm, read_wanted))
		return false;
	late = xp_cursor_over(process->late->data, process->late->len);
	xp_python_codes_next(&process->codes, vm, &late);
	for (guint i = 0;
	     !vm->failure && process->late->len < XP_MAX_READING_BYTES && i < process->wanted->len;
	     i++)
		xp_python_codes_add_freed(
			&process->codes,
			g_array_index(process->wanted, struct xp_python_item, i).fingerprint);
	g_clear_pointer(&process->late, g_byte_array_unref);
	return true;
}

/* From 3.12 -X perf gives the names too, but that shows only once the start-up is over. */
static void advise(struct xp_vm *vm, const struct xp_user_stack *stack)
{
	struct process *process = process_of(vm);

	process->has_trampolines |= xp_python_has_trampoline(vm, stack);
	if (process->has_trampolines)
		vm->missing = NULL;
	else if (xp_python_build_of(vm)->order.layout.minor < 12 ||
		 xp_python_runs_program(vm, stack))
		vm->missing = needs_bpf;
}

static enum xp_walk_end add_frames(struct xp_vm *vm, const struct xp_reading *reading,
				   struct xp_user_stack *stack, enum xp_walk_end end)
{
	struct xp_python_stack *python;
	struct process *process;

	if (!reading && !vm->has_reader && !vm->is_paused) {
		advise(vm, stack);
		return end;
	}
	if (!reading) {
		python = empty_stack(vm);
		python->lacking =
			vm->is_paused ? "its thread could not be stopped in time" :
					"the collector had not yet seen the process, or was behind";
		return xp_python_merge(vm, python, stack, end);
	}
	python = take_reading(vm, reading);
	process = vm->state;
	if (process->wanted->len) {
		if (!learn_wanted(vm))
			return end;
		take_reading(vm, reading);
	}
	vm->bytes = xp_python_codes_bytes(&process->codes);
	if (python->lacking == too_deep && end == XP_WALK_ROOT)
		end = XP_WALK_TOO_DEEP;
	return xp_python_merge(vm, python, stack, end);
}

static void give_order(struct xp_vm *vm, uint64_t words[XP_ORDER_WORDS])
{
	struct xp_python_order order = xp_python_order_of(vm);

	order.generation = vm->functions->serial;
	memcpy(words, &order, sizeof(order));
}

static void read_stopped(struct xp_vm *vm, uint64_t thread_pointer, GByteArray *reading)
{
	xp_python_read_thread(vm, &process_of(vm)->watch, thread_pointer, reading);
}

const struct xp_runtime xp_runtime_python = {
	.examine = xp_python_examine,
	.vm_frames = add_frames,
	.forget = forget,
	.forget_all = forget_all,
	.reader = &xp_python_reader,
	.order = give_order,
	.read_stopped = read_stopped,
};
