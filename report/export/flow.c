#include "report/export/flow.h"

#include <math.h>
#include <stdlib.h>

#include "report/export/one_binary.h"
#include "report/model/branches.h"
#include "report/model/compare.h"

static int by_holding(const void *address, const void *item)
{
	const struct xp_flow_function *function = item;
	uint64_t elf_vaddr = *(const uint64_t *)address;

	return elf_vaddr < function->start ? -1 : elf_vaddr - function->start >= function->size;
}

const struct xp_flow_function *xp_flow_function_at(const struct xp_flow *flow, uint64_t elf_vaddr)
{
	return flow->functions->len ?
		       bsearch(&elf_vaddr, flow->functions->data, flow->functions->len,
			       sizeof(struct xp_flow_function), by_holding) :
		       NULL;
}

uint64_t *xp_flow_counts(const struct xp_flow_function *function, unsigned skip)
{
	uint64_t *counts = g_new0(uint64_t, function->size + 1);

	for (size_t i = 0; i < function->run_count; i++) {
		const struct xp_flow_run *run = &function->runs[i];

		counts[run->first + skip - function->start] += run->count;
		counts[run->last + 1 - function->start] -= run->count;
	}
	for (uint64_t at = 1; at <= function->size; at++)
		counts[at] += counts[at - 1];
	return counts;
}

/* Copies of the binary under other paths count too. */
static bool is_inside(const struct xp_flow *flow, uint32_t place)
{
	const struct xp_selection *selection = flow->data->selection;
	const struct xp_image_info *image = &XP_IMAGE_AT(selection, place)->info;

	return XP_PLACE(selection, place)->image == flow->image ||
	       (image->kind == XP_IMAGE_FILE && *image->identity &&
		g_str_equal(image->identity, flow->object->info.identity));
}

static uint64_t address_of(const struct xp_flow *flow, uint32_t place)
{
	uint64_t elf_vaddr;

	return place != XP_NONE && is_inside(flow, place) &&
			       xp_object_vaddr(flow->object,
					       XP_PLACE(flow->data->selection, place)->offset,
					       &elf_vaddr) ?
		       elf_vaddr :
		       XP_ELSEWHERE;
}

/* Its stubs are the linker's work, so they count for nothing but as the targets of calls. */
static bool is_in_plt(const struct xp_flow *flow, uint64_t elf_vaddr)
{
	GElf_Shdr section;

	return xp_section_is_plt(xp_binary_section_at(flow->object->binary, elf_vaddr, &section));
}

/* A symbol that lies within another is taken as a part of that one. */
static void find_functions(struct xp_flow *flow)
{
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree struct xp_range *ranges = NULL;
	struct xp_flow_function *last = NULL;

	for (guint i = 0; i < flow->data->selection->places->len; i++) {
		uint64_t elf_vaddr = address_of(flow, i);

		if (elf_vaddr != XP_ELSEWHERE)
			g_array_append_val(addresses, elf_vaddr);
	}
	g_array_sort(addresses, xp_by_value);
	ranges = xp_extents_find(flow->object, (uint64_t *)addresses->data, addresses->len,
				 flow->strings);
	if (addresses->len)
		qsort(ranges, addresses->len, sizeof(*ranges), xp_by_value);
	for (guint i = 0; i < addresses->len; i++) {
		const struct xp_range *range = &ranges[i];

		/* "[plt]" would take all the stubs in. */
		if (!range->found || (range->name && *range->name == '['))
			continue;
		if (last && range->start - last->start < last->size) {
			last->size = MAX(last->size, range->start + range->size - last->start);
		} else {
			g_array_append_vals(flow->functions,
					    &(struct xp_flow_function){ range->start, range->size,
									.symbol = range->name },
					    1);
			last = XP_AT(flow->functions, xp_flow_function, flow->functions->len - 1);
		}
	}
}

/* The symbol that a call from the binary may have gone to, to get to a place. */
static const char *callee_at(const struct xp_flow *flow, uint32_t place)
{
	const struct xp_selection *selection = flow->data->selection;
	const struct xp_function *function = XP_FUNCTION_AT(selection, place);

	if (function->unresolved || *function->symbol == '[' ||
	    XP_IMAGE_AT(selection, place)->info.kind != flow->object->info.kind)
		return NULL;
	return function->symbol;
}

static void add_branch(struct xp_flow *flow, const struct xp_branch *branch, uint64_t *broken)
{
	const struct xp_selection *selection = flow->data->selection;
	struct xp_flow_run run = { address_of(flow, branch->start), address_of(flow, branch->from),
				   branch->count };
	struct xp_flow_jump jump = { run.last, address_of(flow, branch->to), NULL, branch->count,
				     branch->mispredicted };

	if ((jump.from == XP_ELSEWHERE && jump.to == XP_ELSEWHERE) ||
	    (!xp_selection_keeps_frame(selection, branch->from) &&
	     !xp_selection_keeps_frame(selection, branch->to)))
		return;
	if (XP_PLACE(selection, branch->to)->address ==
	    XP_FUNCTION_AT(selection, branch->to)->start)
		jump.callee = callee_at(flow, branch->to);
	g_array_append_val(flow->jumps, jump);
	if (branch->start == XP_NONE || run.last == XP_ELSEWHERE || is_in_plt(flow, run.last))
		return;
	/* An interrupt or a switch of tasks may have come between the two branches. */
	if (run.first <= run.last &&
	    xp_flow_function_at(flow, run.first) == xp_flow_function_at(flow, run.last))
		g_array_append_val(flow->runs, run);
	else
		*broken += run.count;
}

/* Those of the exported event; or, if it has none, of any that passes the filter. */
static GArray *find_branches(const struct xp_export_data *data)
{
	struct xp_selection exported = *data->selection;
	g_autofree bool *events = g_new(bool, exported.events->len);
	g_autoptr(GArray) branches = NULL;

	for (guint i = 0; i < exported.events->len; i++)
		events[i] = data->quantity_of[i] != XP_NONE;
	exported.filter.event = events;
	branches = xp_branches_of(&exported);
	return branches->len ? g_steal_pointer(&branches) : xp_branches_of(data->selection);
}

static void add_branches(struct xp_flow *flow)
{
	struct xp_export_data *data = flow->data;
	g_autoptr(GArray) branches = find_branches(data);
	uint64_t broken = 0;

	if (branches->len && (data->selection->metric || data->selection->reshaped)) {
		xp_texts_add(
			data->notes,
			"the branches are not used, since a metric, --focus, --ignore and --hide apply only to samples");
		return;
	}
	for (guint i = 0; i < branches->len; i++)
		add_branch(flow, XP_AT(branches, xp_branch, i), &broken);
	flow->of_branches = flow->runs->len;
	if (!flow->of_branches && flow->jumps->len) {
		xp_texts_add(
			data->notes,
			"the branches are not used, since they do not tell what ran between them; record all kinds of them");
		g_array_set_size(flow->jumps, 0);
	} else if (broken) {
		xp_texts_add(
			data->notes,
			"the code before %s of the branches is not counted, since it was no straight run within one function",
			xp_text_count(broken).text);
	}
}

/* Weights are added up by their two addresses before they are rounded to counts. */
struct tallies {
	struct xp_interner keys;
	GArray *weights; /* double */
};

/* Returns the new count, which is at least 1. *index is that of the key. */
static uint64_t tally(struct tallies *tallies, struct xp_key key, double weight, uint32_t *index)
{
	*index = xp_intern(&tallies->keys, key.a, key.b);
	g_array_set_size(tallies->weights, tallies->keys.count);
	return (uint64_t)fmax(round(g_array_index(tallies->weights, double, *index) += weight), 1);
}

/* A count is a sample of the mean weight. */
static void add_samples(struct xp_flow *flow)
{
	const struct xp_export_data *data = flow->data;
	const struct xp_selection *selection = data->selection;
	struct tallies runs = { .weights = g_array_new(FALSE, TRUE, sizeof(double)) };
	struct tallies jumps = { .weights = g_array_new(FALSE, TRUE, sizeof(double)) };
	double unit = xp_quantity_mean(XP_QUANTITY(data, 0));

	for (guint i = 0; i < data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(data, i);
		double weight = xp_export_weight(data, stack) / unit;
		uint64_t leaf = address_of(flow, stack->place), count;
		const struct xp_flow_function *callee = xp_flow_function_at(flow, leaf);
		struct xp_flow_jump jump = {
			address_of(flow, stack->caller ?
						 XP_NODE(selection, stack->caller)->location :
						 XP_NONE),
			callee ? callee->start : XP_ELSEWHERE,
			.callee = callee_at(flow, stack->place)
		};
		uint32_t index;

		if (weight > 0 && leaf != XP_ELSEWHERE && !is_in_plt(flow, leaf)) {
			count = tally(&runs, (struct xp_key){ leaf, 0 }, weight, &index);
			*XP_AT(g_array_set_size(flow->runs, runs.keys.count), xp_flow_run,
			       index) = (struct xp_flow_run){ leaf, leaf, count };
		}
		if (weight > 0 && jump.from != XP_ELSEWHERE && jump.callee) {
			jump.count = tally(
				&jumps,
				(struct xp_key){ jump.from,
						 XP_PLACE(selection, stack->place)->function },
				weight, &index);
			*XP_AT(g_array_set_size(flow->jumps, jumps.keys.count), xp_flow_jump,
			       index) = jump;
		}
	}
	xp_interner_clear(&runs.keys);
	xp_interner_clear(&jumps.keys);
	g_array_unref(runs.weights);
	g_array_unref(jumps.weights);
}

static void deal_out(struct xp_flow *flow)
{
	g_array_sort(flow->runs, xp_by_key);
	g_array_sort(flow->jumps, xp_by_key);
	for (guint i = 0; i < flow->runs->len; i++) {
		const struct xp_flow_run *run = XP_AT(flow->runs, xp_flow_run, i);
		struct xp_flow_function *function = (void *)xp_flow_function_at(flow, run->first);

		if (function && !function->run_count++)
			function->runs = run;
		flow->total += run->count;
	}
	for (guint i = 0; i < flow->jumps->len; i++) {
		const struct xp_flow_jump *jump = XP_AT(flow->jumps, xp_flow_jump, i);
		struct xp_flow_function *function = (void *)xp_flow_function_at(flow, jump->from);

		if (function && !function->jump_count++)
			function->jumps = jump;
	}
}

static void describe(const struct xp_flow *flow)
{
	struct xp_export_data *data = flow->data;
	const struct xp_event_info *event = &XP_QUANTITY(data, 0)->info;
	const char *of = flow->is_further ? "also of" : "of";
	uint64_t samples = 0;

	for (guint i = 0; i < data->stacks->len; i++)
		if (is_inside(flow, xp_export_stack(data, i)->place))
			samples += xp_export_stack(data, i)->sum.count;
	if (flow->of_branches)
		xp_texts_add(
			data->notes,
			"the profile is %s %s, which has %s of the samples, and is made from %s branches",
			of, flow->object->info.path,
			xp_one_binary_share(data, (double)samples).text,
			xp_text_count(flow->total).text);
	else
		xp_texts_add(
			data->notes,
			"the profile is %s %s, and is estimated from its %s samples, %s of all%s",
			of, flow->object->info.path, xp_text_count(samples).text,
			xp_one_binary_share(data, (double)samples).text,
			flow->is_further ? "" : "; 'record -b' would count branches");
	if (!flow->of_branches && !flow->is_further && !xp_measures_execution(event))
		xp_texts_add(data->notes, "a compiler will take %s for how often code runs",
			     event->name);
}

int xp_flow_init(struct xp_flow *flow, struct xp_export_data *data, uint32_t image,
		 bool needs_dwarf, struct xp_error *err)
{
	const char *why;

	if (XP_QUANTITY(data, 0)->losses > 0)
		return xp_refuse(
			err, -EDOM,
			"%s has negative weights, and a compiler takes only counts; choose --only gains, or an --event",
			XP_QUANTITY(data, 0)->info.name);
	if (image == XP_NONE)
		return xp_refuse(
			err, -ENOENT,
			"a compiler's profile is of a program, a library or the kernel, and the chosen samples are in none");
	*flow = (struct xp_flow){ .data = data,
				  .image = image,
				  .object = xp_object_open(data->selection->profile, image, NULL,
							   &why) };
	if (!flow->object)
		return xp_refuse(err, -ENOENT, "a compiler's profile needs the binary %s, but %s",
				 XP_IMAGE(data->selection, image)->info.path, why);
	flow->object->needs_dwarf = needs_dwarf;
	flow->strings = g_string_chunk_new(4096);
	flow->functions = g_array_new(FALSE, FALSE, sizeof(struct xp_flow_function));
	flow->runs = g_array_new(FALSE, FALSE, sizeof(struct xp_flow_run));
	flow->jumps = g_array_new(FALSE, FALSE, sizeof(struct xp_flow_jump));
	find_functions(flow);
	add_branches(flow);
	if (!flow->of_branches)
		add_samples(flow);
	deal_out(flow);
	return 0;
}

int xp_flow_account(const struct xp_flow *flow, uint64_t kept, const char *why,
		    struct xp_error *err)
{
	if (!kept)
		return xp_refuse(err, -ENODATA,
				 "cannot make a profile of %s: %s. --image chooses another binary",
				 flow->object->info.path, why);
	describe(flow);
	if (kept < flow->total)
		xp_texts_add(flow->data->notes, "%s of its %s are left out: %s",
			     xp_text_percent(1 - (double)kept / (double)flow->total).text,
			     flow->of_branches ? "branches" : "samples", why);
	return 0;
}
