#include "report/load/details.h"

#include "report/model/data_access.h"

enum {
	USUAL_BRANCHES = 32 /* in a sample */
};

void xp_detail_index_clear(struct xp_detail_index *index)
{
	xp_interner_clear(&index->addresses);
	xp_interner_clear(&index->sources);
	xp_interner_clear(&index->accesses);
	xp_interner_clear(&index->tasks);
	xp_interner_clear(&index->jumps);
	xp_interner_clear(&index->branches);
	xp_interner_clear(&index->wakers);
	xp_interner_clear(&index->waits);
}

uint32_t xp_detail_of_data(struct xp_detail_index *index, struct xp_profile *profile,
			   struct xp_numbering *numbering, const struct xp_row_data *data)
{
	struct xp_data_access access = {
		.source = data->source,
		.image = data->image ? xp_numbering_image(numbering, data->image - 1) : XP_NONE,
		.latency = data->latency,
	};
	uint64_t address, source;
	uint32_t number;

	if (profile->needs.cache_lines || profile->needs.locks ||
	    xp_data_access_is_write(&access) || xp_data_access_is_contended(&access))
		access.address = data->address;
	if (access.address ||
	    (data->image && XP_IMAGE(profile, access.image)->info.kind == XP_IMAGE_FILE))
		access.offset = data->offset;
	address = xp_intern(&index->addresses, access.address, access.offset);
	source = xp_intern(&index->sources, access.source, access.latency);
	number = xp_intern(&index->accesses, address << 32 | source, access.image);
	if (number == profile->accesses->len)
		g_array_append_val(profile->accesses, access);
	return number + 1;
}

uint32_t xp_detail_of_wait(struct xp_detail_index *index, struct xp_profile *profile,
			   struct xp_numbering *numbering, const struct xp_row *row,
			   struct xp_wait_detail found)
{
	struct xp_key key = { (uint64_t)profile->runs->len << 32 | row->wait.number, UINT64_MAX };
	uint32_t number;

	if (profile->needs.locks && row->wait.futex) {
		found.futex = (uint8_t)MIN(row->wait.futex, XP_FUTEX_OF_MUTEX);
		found.access = xp_detail_of_data(index, profile, numbering, &row->data);
	} else {
		found.context = 0;
	}
	if (!row->wait.number) {
		uint64_t waker = xp_intern(
			&index->wakers, (uint64_t)found.waker.parent << 32 | found.waker.location,
			(uint64_t)found.waker_context << 8 | found.waker_end);

		key = (struct xp_key){ waker << 32 | found.access,
				       (uint64_t)found.context << 8 | found.futex };
	}
	number = xp_intern(&index->waits, key.a, key.b);
	if (number == profile->waits->len)
		g_array_append_val(profile->waits, found);
	else if (row->wait.number && found.waker.location != XP_NONE)
		*XP_AT(profile->waits, xp_wait_detail, number) = found;
	return number + 1;
}

void xp_detail_add_branch(struct xp_detail_index *index, struct xp_profile *profile,
			  const struct xp_row *row, struct xp_stack stack)
{
	const struct xp_node *target = XP_NODE(profile, stack.caller);
	const struct xp_jump jump = {
		target->location,
		target->parent ? XP_NODE(profile, target->parent)->location : XP_NONE,
		row->branch,
	};
	/* A loop can fill a sample's stack with one branch, so they are not drawn one by one. */
	const struct xp_sum sum = { .count = row->count,
				    .weight = (int64_t)row->count,
				    .gross = (double)row->count,
				    .spread.variance = (double)row->count *
						       (double)MIN(row->count, USUAL_BRANCHES) };
	uint64_t task = xp_intern(&index->tasks, stack.context,
				  (uint64_t)stack.event << 32 | stack.cpu);

	stack.detail = xp_intern(&index->jumps, stack.caller, jump.flags);
	if (stack.detail == profile->jumps->len)
		g_array_append_val(profile->jumps, jump);
	stack.caller = 0;
	stack.origin = xp_intern(&index->branches, (uint64_t)stack.place << 32 | stack.detail,
				 task);
	if (stack.origin == profile->branches->len)
		g_array_append_val(profile->branches, stack);
	xp_sum_add(&XP_AT(profile->branches, xp_stack, stack.origin)->sum, &sum);
}
