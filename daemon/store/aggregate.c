#include "daemon/store/aggregate.h"

#include "libsession/node_index.h"
#include "libsession/row_set.h"

enum {
	/* With the settings' max_nodes, these bound the collector's memory. */
	FULL_CONTEXTS = 1 << 17,
	FULL_IMAGES = 1 << 14,
};

/* A caller of the previous sample. */
struct step {
	uint64_t offset;
	uint32_t image;
	uint32_t node;
	uint64_t hash; /* of the path down to here */
};

struct xp_aggregate {
	const struct xp_settings *settings;
	struct xp_cgroup_names *cgroups;
	struct xp_aggregate_counts counts;
	xp_image_sink *sink;
	void *user;
	struct xp_batch *batch;

	uint32_t segment;
	uint64_t start_ns;
	uint32_t image_count, context_count;
	struct xp_interner locations; /* offset, image */
	GArray *nodes;		      /* struct xp_node */
	struct xp_node_index node_index;
	uint32_t locations_taken, nodes_taken;
	struct xp_row_set rows; /* the batch's, of the latest time */
	uint64_t rows_until_ns;

	size_t path_length;
	struct step path[XP_MAX_FRAMES]; /* outermost first */
};

struct xp_aggregate *xp_aggregate_new(const struct xp_settings *settings,
				      struct xp_cgroup_names *cgroups)
{
	struct xp_aggregate *aggregate = g_new0(struct xp_aggregate, 1);

	aggregate->cgroups = cgroups;
	aggregate->settings = settings;
	aggregate->batch = xp_batch_new();
	aggregate->nodes = g_array_new(FALSE, TRUE, sizeof(struct xp_node));
	return aggregate;
}

void xp_aggregate_free(struct xp_aggregate *aggregate)
{
	xp_batch_free(aggregate->batch);
	xp_interner_clear(&aggregate->locations);
	g_array_unref(aggregate->nodes);
	xp_node_index_clear(&aggregate->node_index);
	xp_row_set_clear(&aggregate->rows);
	g_free(aggregate);
}

void xp_aggregate_start_segment(struct xp_aggregate *aggregate, uint64_t start_ns,
				xp_image_sink *sink, void *user)
{
	aggregate->segment++;
	aggregate->start_ns = start_ns;
	aggregate->sink = sink;
	aggregate->user = user;
	aggregate->image_count = aggregate->context_count = 0;
	aggregate->locations_taken = 0;
	aggregate->nodes_taken = 1;
	aggregate->path_length = 0;
	xp_interner_reset(&aggregate->locations);
	g_array_set_size(aggregate->nodes, 1);
	xp_node_index_clear(&aggregate->node_index);
}

static uint32_t image_id(struct xp_aggregate *aggregate, struct xp_image *image)
{
	if (image->segment != aggregate->segment) {
		image->segment = aggregate->segment;
		image->id = aggregate->image_count++;
		aggregate->sink(aggregate->user, image->id, image);
	}
	return image->id;
}

static uint32_t context_id(struct xp_aggregate *aggregate, const struct xp_observation *sample)
{
	struct xp_thread *thread = sample->thread;
	const struct xp_process *process = thread->process;
	GStringChunk *strings = aggregate->batch->strings;
	struct xp_context_info context;

	if (thread->segment == aggregate->segment)
		return thread->context;
	thread->segment = aggregate->segment;
	thread->context = aggregate->context_count++;
	context = (struct xp_context_info){
		.id = thread->context,
		.pid = process->pid,
		.tid = thread->tid,
		.birth = process->birth,
		.flags = sample->idle ? XP_CONTEXT_IDLE : 0,
		.command = g_string_chunk_insert(strings, process->comm),
		.thread_name = g_string_chunk_insert(strings, thread->comm),
		.missing = thread->missing,
	};
	if (thread->cgroup)
		context.cgroup = g_string_chunk_insert_const(
			strings,
			xp_cgroup_names_find(aggregate->cgroups, thread->cgroup, sample->time_ns));
	if (process->program)
		context.program = g_string_chunk_insert_const(strings, process->program);
	g_array_append_val(aggregate->batch->contexts, context);
	return thread->context;
}

/*
 * Stacks that follow one another mostly share their outer frames, which then need no hashing. The
 * tables are seldom in the processor's cache, so the slots of the others are all fetched at once.
 */
static uint32_t node_of(struct xp_aggregate *aggregate, const struct xp_observation *sample,
			size_t callers)
{
	const struct xp_frame *frame = &sample->frames[sample->frame_count - 1];
	size_t shared = 0;
	struct step *path = aggregate->path;
	uint64_t hash;
	uint32_t node;

	for (; shared < MIN(callers, aggregate->path_length) &&
	       path[shared].offset == frame->offset &&
	       path[shared].image == image_id(aggregate, frame->image);
	     shared++)
		frame--;
	hash = shared ? path[shared - 1].hash : 0;
	node = shared ? path[shared - 1].node : 0;
	for (struct step *step = path + shared; step < path + callers; step++, frame--) {
		step->offset = frame->offset;
		step->image = image_id(aggregate, frame->image);
		hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15ULL +
		       xp_hash(step->offset, step->image);
		step->hash = hash;
		xp_interner_prefetch(&aggregate->locations, step->offset, step->image);
		xp_node_index_prefetch(&aggregate->node_index, (uint32_t)hash);
	}
	for (struct step *step = path + shared; step < path + callers; step++) {
		uint32_t location = xp_intern(&aggregate->locations, step->offset, step->image);

		node = step->node = xp_node_index_find_by(&aggregate->node_index, aggregate->nodes,
							  (struct xp_node){ node, location },
							  (uint32_t)step->hash);
	}
	if (shared < callers)
		aggregate->path_length = callers;
	return node;
}

/* The code at such an address changes, so its time must be known to the slice. */
static bool has_generated_code(const struct xp_observation *sample)
{
	for (size_t i = 0; i < sample->frame_count; i++)
		if (sample->frames[i].kind == XP_FRAME_GENERATED)
			return true;
	return false;
}

/* Slices are grouped by `together`, and the middle one of a group stands for all of it. */
static uint32_t slice_of(const struct xp_aggregate *aggregate, uint64_t time_ns, uint64_t together)
{
	uint64_t slice = (time_ns - MIN(time_ns, aggregate->start_ns)) /
			 aggregate->settings->slice_ns;

	return (uint32_t)MIN(slice - slice % together + together / 2, UINT32_MAX - 1);
}

/* The slices from the start of a wait to `end`. An imported one may start before its segment. */
static uint32_t length_of(const struct xp_aggregate *aggregate, const struct xp_observation *sample,
			  uint32_t end, uint64_t together)
{
	uint64_t began_ns = sample->time_ns - MIN(sample->time_ns, sample->length_ns);
	uint64_t early_ns = aggregate->start_ns - MIN(aggregate->start_ns, began_ns);
	uint64_t group_ns = together * aggregate->settings->slice_ns;
	uint64_t early = (early_ns / group_ns + (early_ns % group_ns > 0)) * together;

	return (uint32_t)MIN(early + end - slice_of(aggregate, began_ns, together), UINT32_MAX - 1);
}

void xp_aggregate_add(struct xp_aggregate *aggregate, const struct xp_observation *sample)
{
	const struct xp_observation *waker = sample->waker;
	const struct xp_frame *leaf = sample->frames;
	uint64_t together = aggregate->settings->resolution_ns / aggregate->settings->slice_ns;
	struct xp_row row = {
		.leaf.offset = leaf->offset,
		.event = sample->event,
		.cpu = MIN(sample->cpu, XP_UNKNOWN_CPU),
		.end = sample->end,
		.count = 1,
		.weight = sample->weight,
		.branch = sample->branch,
		.data = sample->data,
		.wait = { .number = sample->wait_number, .futex = sample->futex },
		.unfreed = sample->unfreed,
		.size = sample->size,
	};

	/* Few rows are added to once their time is over, so a small index serves. */
	if (sample->time_ns >= aggregate->rows_until_ns) {
		uint64_t step_ns = aggregate->settings->resolution_ns;

		xp_row_set_reset(&aggregate->rows);
		aggregate->rows_until_ns = sample->time_ns + step_ns -
					   (sample->time_ns - aggregate->start_ns) % step_ns;
	}
	/* The parts of a long wait must meet, and few would share a row anyway. */
	if (together > 1 &&
	    (has_generated_code(sample) || sample->length_ns > aggregate->settings->resolution_ns))
		together = 1;
	row.slice = slice_of(aggregate, sample->time_ns, together);
	if (sample->length_ns)
		row.length = length_of(aggregate, sample, row.slice, together);
	row.leaf.image = image_id(aggregate, leaf->image);
	row.context = context_id(aggregate, sample);
	row.caller = node_of(aggregate, sample, sample->frame_count - 1);
	if (waker) {
		row.wait.waker = node_of(aggregate, waker, waker->frame_count);
		row.wait.waker_context = waker->thread ? context_id(aggregate, waker) + 1 : 0;
		row.wait.waker_end = waker->end;
	}
	if (sample->data_image)
		row.data.image = image_id(aggregate, sample->data_image) + 1;
	xp_row_set_add(&aggregate->rows, aggregate->batch->rows, &row);
	if (sample->branch)
		return;
	aggregate->counts.samples[sample->event]++;
	aggregate->counts.weight[sample->event] += (uint64_t)sample->weight;
	aggregate->counts.unfreed += sample->unfreed;
	if (sample->unfreed)
		return;
	aggregate->counts.ends[sample->end]++;
	xp_unnamed_add(&aggregate->counts.unnamed, sample->thread->missing, 1);
}

const struct xp_aggregate_counts *xp_aggregate_counts(const struct xp_aggregate *aggregate)
{
	return &aggregate->counts;
}

struct xp_batch *xp_aggregate_take(struct xp_aggregate *aggregate)
{
	struct xp_batch *batch = aggregate->batch;
	struct xp_tree_part *tree = &batch->tree;
	const struct xp_key *key;

	tree->first_location = aggregate->locations_taken;
	g_array_set_size(tree->locations, aggregate->locations.count - aggregate->locations_taken);
	for (guint i = 0; i < tree->locations->len; i++) {
		key = &aggregate->locations.keys[aggregate->locations_taken++];
		g_array_index(tree->locations, struct xp_location,
			      i) = (struct xp_location){ key->a, (uint32_t)key->b };
	}
	tree->first_node = aggregate->nodes_taken;
	g_array_append_vals(tree->nodes,
			    &g_array_index(aggregate->nodes, struct xp_node, tree->first_node),
			    aggregate->nodes->len - tree->first_node);
	aggregate->nodes_taken = aggregate->nodes->len;
	xp_row_set_reset(&aggregate->rows);
	aggregate->batch = xp_batch_new();
	return batch;
}

bool xp_aggregate_is_full(const struct xp_aggregate *aggregate)
{
	return aggregate->nodes->len > aggregate->settings->max_nodes ||
	       aggregate->context_count >= FULL_CONTEXTS || aggregate->image_count >= FULL_IMAGES;
}
