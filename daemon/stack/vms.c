#include "daemon/stack/vms.h"

#include "daemon/stack/examination.h"
#include "daemon/stack/pause/paused_vms.h"
#include "libbase/clock.h"

/* An order may have been lost to another process's, or been given before the exec was over. */
#define REORDER_NS (20 * XP_MS)
#define LONGEST_REORDER_NS XP_SECOND

enum {
	MOST_BYTES = 20 << 20, /* of all that the runtimes have learnt; then they start anew */
};

/* A VM, as its process holds it. */
struct entry {
	struct xp_vm *vm;
	struct xp_paused_vm *paused; /* or NULL */
	size_t runtime;
	struct xp_process *process;
	uint64_t code_address; /* in the runtime's binary */
	const char *missing;   /* the VM's, as of when it was last not lent */
	size_t bytes;	       /* likewise */
	uint64_t ordered_ns, reorder_ns;
	bool wants_order;
	GList link;
};

struct xp_vms {
	struct xp_vms_setup setup;
	const struct xp_runtime *const *runtimes;
	struct {
		struct xp_vm_family family;
		struct xp_bpf_reader *reader;
		bool reader_tried;
	} of[XP_MAX_RUNTIMES];
	GQueue entries;
	size_t bytes; /* of the entries */
};

static struct xp_bpf_reader *reader_of(struct xp_vms *vms, size_t runtime)
{
	const struct xp_bpf_object *object = vms->runtimes[runtime]->reader;

	if (object && vms->setup.bpf && !vms->of[runtime].reader_tried)
		vms->of[runtime].reader = xp_bpf_stacks_add_reader(vms->setup.bpf, object,
								   (uint8_t)(runtime + 1));
	vms->of[runtime].reader_tried = true;
	return vms->of[runtime].reader;
}

struct xp_vms *xp_vms_new(const struct xp_runtime *const *runtimes, struct xp_vms_setup setup)
{
	struct xp_vms *vms = g_new(struct xp_vms, 1);

	*vms = (struct xp_vms){ setup, .runtimes = runtimes };
	for (size_t i = 0; setup.loads_now && runtimes[i]; i++)
		reader_of(vms, i);
	return vms;
}

static bool is_paused(struct xp_vms *vms, size_t runtime)
{
	return vms->setup.pauses && vms->runtimes[runtime]->read_stopped &&
	       !reader_of(vms, runtime);
}

bool xp_vms_need_pauses(struct xp_vms *vms)
{
	for (size_t i = 0; vms->runtimes[i]; i++)
		if (is_paused(vms, i))
			return true;
	vms->setup.pauses = false;
	return false;
}

/* A VM that is lent forgets before its next use. */
static void forget_all(struct xp_vms *vms)
{
	for (const GList *item = vms->entries.head; item; item = item->next) {
		struct entry *entry = item->data;

		if (!xp_vm_is_lent(entry->vm))
			xp_vm_forget(entry->vm);
		entry->bytes = 0;
		entry->wants_order = true;
	}
	vms->bytes = 0;
	for (size_t i = 0; vms->runtimes[i]; i++) {
		if (vms->of[i].family.state)
			vms->runtimes[i]->forget_all(&vms->of[i].family);
		xp_vm_family_clear(&vms->of[i].family);
	}
}

void xp_vms_free(struct xp_vms *vms)
{
	if (vms)
		forget_all(vms);
	g_free(vms);
}

static void remove_entry(struct xp_vms *vms, struct entry *entry)
{
	entry->process->vms = g_slist_remove(entry->process->vms, entry);
	g_queue_unlink(&vms->entries, &entry->link);
	vms->bytes -= entry->bytes;
	xp_paused_vms_remove(entry->paused);
	xp_vm_free(entry->vm);
	g_free(entry);
}

void xp_vms_end(struct xp_vms *vms, struct xp_process *process)
{
	while (process->vms)
		remove_entry(vms, process->vms->data);
}

static int by_runtime(const void *a, const void *b)
{
	return (int)((const struct entry *)a)->runtime - (int)((const struct entry *)b)->runtime;
}

/* A process may load a second copy of its runtime, and go on with the first. */
static bool keeps_first(struct xp_vms *vms, struct xp_process *process, size_t runtime)
{
	GSList *item = g_slist_find_custom(process->vms, &(struct entry){ .runtime = runtime },
					   by_runtime);
	struct entry *entry = item ? item->data : NULL;
	const struct xp_mapping *code = entry ? xp_maps_find(&process->maps, entry->code_address) :
						NULL;

	if (code && code->image == entry->vm->binary)
		return true;
	if (entry)
		remove_entry(vms, entry);
	return false;
}

void xp_vms_map(struct xp_vms *vms, struct xp_process *process, struct xp_mapping mapping)
{
	const struct xp_examination *found = xp_examine(mapping.image, vms->runtimes);
	const struct xp_process_reader *processes = vms->setup.processes;
	struct xp_vm model = { .pid = process->pid,
			       .binary = mapping.image,
			       .open_memory = processes ? processes->open_memory : NULL };
	const struct xp_runtime *runtime;
	struct entry *entry;

	process->unexamined |= !found;
	if (!found || !found->facts || !xp_examination_bias(found, &mapping, &model.bias) ||
	    keeps_first(vms, process, found->runtime))
		return;
	runtime = vms->runtimes[found->runtime];
	model.facts = found->facts;
	model.family = &vms->of[found->runtime].family;
	model.forget = runtime->forget;
	model.has_reader = !found->facts->missing && reader_of(vms, found->runtime);
	model.is_paused = !found->facts->missing && is_paused(vms, found->runtime);
	entry = g_new(struct entry, 1);
	*entry = (struct entry){ xp_vm_new(model),
				 .runtime = found->runtime,
				 .process = process,
				 .code_address = mapping.end - 1,
				 .missing = found->facts->missing,
				 .wants_order = true,
				 .link.data = entry };
	if (model.is_paused ||
	    (vms->setup.reads_blocked && runtime->read_stopped && !found->facts->missing))
		entry->paused = xp_paused_vms_add(model, runtime, (uint8_t)(found->runtime + 1));
	process->vms = g_slist_insert_sorted(process->vms, entry, by_runtime);
	g_queue_push_tail_link(&vms->entries, &entry->link);
}

static void examine_maps(struct xp_vms *vms, struct xp_process *process)
{
	process->unexamined = false;
	for (size_t i = 0; i < process->maps.count; i++)
		xp_vms_map(vms, process, process->maps.sorted[i]);
}

/* Most children never have a sample. But a pause comes before the drain of the first. */
void xp_vms_fork(struct xp_vms *vms, struct xp_process *process)
{
	if (vms->setup.pauses)
		examine_maps(vms, process);
}

struct key_job {
	struct xp_io_job job;
	uint32_t pid;
	uint64_t key;
};

/* An exec holds this up. */
static void read_key(void *data)
{
	struct key_job *job = data;

	job->key = xp_process_key(xp_procfs_first_sp(job->pid, job->pid),
				  xp_procfs_code_end(job->pid));
}

static void give_order(struct xp_vms *vms, struct entry *entry)
{
	struct key_job *job = g_new(struct key_job, 1);
	struct xp_order order = { 0 };

	*job = (struct key_job){ { .work = read_key }, .pid = entry->process->pid };
	if (xp_io_job_run(&job->job) && job->key) {
		xp_vm_prepare(entry->vm);
		vms->runtimes[entry->runtime]->order(entry->vm, order.words);
		order.key = job->key;
		xp_bpf_reader_order(vms->of[entry->runtime].reader, &order);
	}
	xp_io_job_free(&job->job);
	entry->wants_order = false;
	entry->reorder_ns = MIN(2 * entry->reorder_ns + REORDER_NS, LONGEST_REORDER_NS);
	entry->ordered_ns = xp_now_ns();
}

static size_t all_bytes(const struct xp_vms *vms)
{
	size_t bytes = vms->bytes;

	for (size_t i = 0; vms->runtimes[i]; i++) {
		const struct xp_vm_family *family = &vms->of[i].family;

		bytes += family->bytes;
		if (family->functions)
			bytes += xp_function_table_bytes(family->functions->functions);
	}
	return bytes;
}

bool xp_vms_poll(struct xp_vms *vms)
{
	/* A pauser tells that a ring is filling, and may itself be waiting for a CPU. */
	bool is_read = vms->setup.pauses;

	for (const GList *item = vms->entries.head; item; item = item->next) {
		struct entry *entry = item->data;

		if (xp_vm_is_lent(entry->vm))
			continue;
		if (entry->wants_order && entry->vm->has_reader)
			give_order(vms, entry);
		is_read |= !entry->missing && vms->runtimes[entry->runtime]->vm_frames;
	}
	return is_read;
}

static enum xp_walk_end add_frames(struct xp_vms *vms, struct entry *entry,
				   struct xp_user_stack *stack, enum xp_walk_end end)
{
	const struct xp_sample *sample = stack->sample;
	bool is_read = sample->reading.tag == entry->runtime + 1 &&
		       (!entry->vm->is_paused || xp_paused_vm_covers(entry->paused, sample));
	struct xp_reading reading = sample->reading;
	g_autoptr(GByteArray) of_blocked = NULL;
	struct xp_vm *vm = entry->vm;

	if (vm->facts->missing)
		return end;
	if (vms->runtimes[entry->runtime]->advise) {
		entry->missing = vms->runtimes[entry->runtime]->advise(vm, stack, end);
		return end;
	}
	if (!vms->setup.processes) {
		entry->missing =
			"In a perf.data, functions of Python, Java and JavaScript have only the names that a perf map or a jitdump gives; 'xprof record' needs neither.";
		return end;
	}
	if (!stack->copy.word_size) {
		entry->missing =
			"Naming the functions of a runtime takes copies of the stacks; record without --flat or --unwind fp.";
		return end;
	}
	if (sample->is_blocked && entry->paused)
		is_read = (of_blocked = xp_paused_vm_read_blocked(sample, &reading));
	/* Its native frames say more than a row of unknown ones would. */
	if (sample->is_unread && !is_read && vms->runtimes[entry->runtime]->read_stopped)
		return end;
	entry->missing =
		"A read of a runtime's memory did not return, so its functions have no names.";
	if (xp_vm_is_lent(vm))
		return end;
	entry->wants_order |= !is_read && !sample->is_unread &&
			      sample->time_ns > entry->ordered_ns + entry->reorder_ns;
	xp_vm_prepare(vm);
	end = vms->runtimes[entry->runtime]->vm_frames(vm, is_read ? &reading : NULL, stack, end);
	if (vm->is_lent)
		return end;
	entry->missing = vm->missing;
	if (vm->is_paused && !entry->missing)
		entry->missing = xp_paused_vm_note(entry->paused, is_read);
	vms->bytes += vm->bytes - entry->bytes;
	entry->bytes = vm->bytes;
	return end;
}

/* A program may have loaded a runtime that most of its threads never enter. */
static bool runs_in(const struct entry *entry, const struct xp_frames *frames)
{
	for (const struct xp_frame *frame = frames->frame; frame < frames->frame + frames->count;
	     frame++)
		if (xp_vm_owns(entry->vm, frame) || frame->kind == XP_FRAME_GENERATED)
			return true;
	return false;
}

enum xp_walk_end xp_vms_add_frames(struct xp_vms *vms, struct xp_thread *thread,
				   struct xp_user_stack *stack, enum xp_walk_end end)
{
	struct xp_process *process = thread->process;
	const char *missing = NULL;

	if (process->unexamined)
		examine_maps(vms, process);
	if (process->vms && all_bytes(vms) > MOST_BYTES)
		forget_all(vms);
	for (const GSList *item = process->vms; item; item = item->next) {
		struct entry *entry = item->data;

		end = add_frames(vms, entry, stack, end);
		if (entry->missing &&
		    (entry->missing == thread->missing || runs_in(entry, stack->frames)))
			missing = entry->missing;
	}
	if (thread->missing != missing) {
		thread->missing = missing;
		thread->segment = 0;
	}
	return end;
}
