#include "daemon/store/aggregate.h"

#include "libbase/weight.h"

enum {
	/* These bound the collector's memory, at 32 bytes a node: just short of a table's doubling.
	 */
	FULL_NODES = 15 << 15,
	FULL_CONTEXTS = 1 << 17,
	FULL_IMAGES = 1 << 14,
	MAX_SLICE = (1 << 19) - 1, /* its bits in a row's key */
	SLICES_TOGETHER = 25,
};

/* A caller of the previous sample. */
struct step {
	uint64_t offset;
	uint32_t image;
	uint32_t node;
};

struct xp_aggregate {
	struct xp_cgroup_names *cgroups;
	xp_image_sink *sink;
	void *user;
	struct xp_batch *batch;

	uint32_t segment;
	uint64_t start_ns;
	uint32_t image_count, context_count;
	struct xp_interner locations; /* offset, image */
	struct xp_interner nodes;     /* parent, location; node n is key n - 1 */
	uint32_t locations_taken, nodes_taken;

	struct xp_interner leaves; /* offset, image; these two last for one batch */
	struct xp_interner rows;

	size_t path_length;
	struct step path[XP_MAX_FRAMES]; /* outermost first */
};

struct xp_aggregate *xp_aggregate_new(struct xp_cgroup_names *cgroups, xp_image_sink *sink,
				      void *user)
{
	struct xp_aggregate *aggregate = g_new0(struct xp_aggregate, 1);

	aggregate->cgroups = cgroups;
	aggregate->sink = sink;
	aggregate->user = user;
	aggregate->batch = xp_batch_new();
	return aggregate;
}

void xp_aggregate_free(struct xp_aggregate *aggregate)
{
	if (!aggregate)
		return;
	xp_batch_free(aggregate->batch);
	xp_interner_clear(&aggregate->locations);
	xp_interner_clear(&aggregate->nodes);
	xp_interner_clear(&aggregate->leaves);
	xp_interner_clear(&aggregate->rows);
	g_free(aggregate);
}

void xp_aggregate_start_segment(struct xp_aggregate *aggregate, uint64_t start_ns)
{
	aggregate->segment++;
	aggregate->start_ns = start_ns;
	aggregate->image_count = aggregate->context_count = 0;
	aggregate->locations_taken = aggregate->nodes_taken = 0;
	aggregate->path_length = 0;
	xp_interner_reset(&aggregate->locations);
	xp_interner_reset(&aggregate->nodes);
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
	struct xp_batch_context context;

	if (thread->segment == aggregate->segment)
		return thread->context;
	thread->segment = aggregate->segment;
	thread->context = aggregate->context_count++;
	context.info = (struct xp_context_info){ .id = thread->context,
						 .pid = thread->process->pid,
						 .tid = thread->tid,
						 .birth = thread->process->birth,
						 .flags = sample->idle ? XP_CONTEXT_IDLE : 0 };
	if (thread->cgroup)
		context.info.cgroup = g_string_chunk_insert_const(
			aggregate->batch->strings,
			xp_cgroup_names_find(aggregate->cgroups, thread->cgroup, sample->time_ns));
	if (thread->process->program)
		context.info.program = g_string_chunk_insert_const(aggregate->batch->strings,
								   thread->process->program);
	memcpy(context.command, thread->process->comm, XP_COMM_BYTES);
	memcpy(context.thread_name, thread->comm, XP_COMM_BYTES);
	g_array_append_val(aggregate->batch->contexts, context);
	return thread->context;
}

/* Stacks that follow one another mostly share their outer frames, which then need no hashing. */
static uint32_t caller_node(struct xp_aggregate *aggregate, const struct xp_frames *frames)
{
	size_t callers = frames->count - 1;
	uint32_t node = 0;

	for (size_t depth = 0; depth < callers; depth++) {
		const struct xp_frame *frame = &frames->frame[callers - depth];
		struct step *step = &aggregate->path[depth];
		uint32_t image = image_id(aggregate, frame->image);

		if (depth >= aggregate->path_length || step->offset != frame->offset ||
		    step->image != image) {
			uint32_t location = xp_intern(&aggregate->locations, frame->offset, image);

			*step = (struct step){ frame->offset, image,
					       xp_intern_child(&aggregate->nodes, node, location) };
			aggregate->path_length = depth + 1;
		}
		node = step->node;
	}
	return node;
}

static uint32_t slice_of(const struct xp_aggregate *aggregate, const struct xp_observation *sample)
{
	uint64_t slice = (sample->time_ns - MIN(sample->time_ns, aggregate->start_ns)) /
			 XP_SLICE_NS;
	bool generated = false;

	for (size_t i = 0; sample->thread->process->jit && i < sample->frames->count; i++)
		generated |= sample->frames->frame[i].image->generated;
	if (!generated)
		slice += SLICES_TOGETHER / 2 - slice % SLICES_TOGETHER;
	return (uint32_t)MIN(slice, MAX_SLICE);
}

void xp_aggregate_add(struct xp_aggregate *aggregate, const struct xp_observation *sample)
{
	const struct xp_frame *leaf = &sample->frames->frame[0];
	GArray *rows = aggregate->batch->rows;
	struct xp_row row = {
		.leaf.offset = leaf->offset,
		.slice = slice_of(aggregate, sample),
		.event = sample->event,
		.cpu = MIN(sample->cpu, XP_UNKNOWN_CPU),
		.end = sample->end,
	};
	struct xp_row *sum;
	uint64_t place, setting;
	uint32_t number;

	row.leaf.image = image_id(aggregate, leaf->image);
	row.context = context_id(aggregate, sample);
	row.caller = caller_node(aggregate, sample->frames);
	/* A row keeps only a sum, so its error is right only if its weights are of one size. */
	place = (uint64_t)__builtin_clzll((uint64_t)sample->weight | 1) << 58 |
		(uint64_t)row.caller << 32 |
		xp_intern(&aggregate->leaves, row.leaf.offset, row.leaf.image);
	setting = (uint64_t)row.context << 42 | (uint64_t)row.slice << 23 | row.cpu << 10 |
		  row.event << 4 | row.end;
	number = xp_intern(&aggregate->rows, place, setting);
	if (number == rows->len)
		g_array_append_val(rows, row);
	sum = &g_array_index(rows, struct xp_row, number);
	sum->count++;
	xp_weight_add(&sum->weight, sample->weight);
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
	tree->first_node = aggregate->nodes_taken + 1;
	g_array_set_size(tree->nodes, aggregate->nodes.count - aggregate->nodes_taken);
	for (guint i = 0; i < tree->nodes->len; i++) {
		key = &aggregate->nodes.keys[aggregate->nodes_taken++];
		g_array_index(tree->nodes, struct xp_node,
			      i) = (struct xp_node){ (uint32_t)key->a, (uint32_t)key->b };
	}
	xp_interner_reset(&aggregate->leaves);
	xp_interner_reset(&aggregate->rows);
	aggregate->batch = xp_batch_new();
	return batch;
}

bool xp_aggregate_is_full(const struct xp_aggregate *aggregate, bool frugal)
{
	return aggregate->nodes.count >= (frugal ? FULL_NODES / 2 : FULL_NODES) ||
	       aggregate->context_count >= FULL_CONTEXTS || aggregate->image_count >= FULL_IMAGES;
}
