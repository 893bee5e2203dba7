#include "daemon/stack/unwind/derive/symbolic.h"

static const struct xp_term unknown = { .base = XP_OPERAND_OTHER };

struct xp_term xp_term_plus(struct xp_term term, int64_t amount)
{
	int32_t *last = &term.offset[term.loads];

	return term.base == unknown.base || __builtin_add_overflow(*last, amount, last) ? unknown :
											  term;
}

bool xp_term_distance(struct xp_term term, struct xp_term origin, int64_t *distance)
{
	if (term.base == unknown.base || term.base != origin.base || term.loads != origin.loads)
		return false;
	for (unsigned i = 0; i < term.loads; i++)
		if (term.offset[i] != origin.offset[i])
			return false;
	*distance = (int64_t)term.offset[term.loads] - origin.offset[term.loads];
	return true;
}

bool xp_term_equal(struct xp_term one, struct xp_term other)
{
	int64_t distance;

	return xp_term_distance(one, other, &distance) && !distance;
}

bool xp_term_address(struct xp_term term, struct xp_term *address)
{
	if (!term.loads || term.offset[term.loads])
		return false;
	*address = term;
	address->loads--;
	return true;
}

void xp_symbolic_init(struct xp_symbolic *state)
{
	*state = (struct xp_symbolic){ 0 };
	for (unsigned reg = 0; reg < XP_OPERAND_COUNT; reg++)
		state->reg[reg] = xp_term_of(reg, 0);
}

static unsigned find_store(const struct xp_symbolic *state, struct xp_term address)
{
	unsigned at = 0;

	while (at < state->store_count && !xp_term_equal(state->stores[at].address, address))
		at++;
	return at;
}

static void forget_store(struct xp_symbolic *state, unsigned at)
{
	memmove(&state->stores[at], &state->stores[at + 1],
		(--state->store_count - at) * sizeof(*state->stores));
}

struct xp_term xp_symbolic_load(const struct xp_symbolic *state, struct xp_term address)
{
	unsigned at = find_store(state, address);

	if (at < state->store_count)
		return state->stores[at].value;
	if (!xp_term_is_known(address) || address.loads == XP_MAX_LOADS)
		return unknown;
	address.offset[++address.loads] = 0;
	return address;
}

/* A return address, a caller's register or a stack pointer could be such a value. */
static bool matters(const struct xp_arch *arch, struct xp_term value)
{
	return !value.loads && xp_term_is_known(value) &&
	       (value.base == arch->sp ||
		(!value.offset[0] &&
		 (XP_BIT(value.base) & (arch->preserved | XP_BIT(arch->link)))));
}

/* A store through any other pointer is taken to leave alone what the function has saved. */
static void store(struct xp_symbolic *state, const struct xp_arch *arch, struct xp_term address,
		  struct xp_term value)
{
	unsigned at;
	int64_t distance;

	if (address.base == unknown.base ||
	    !(xp_term_distance(address, state->reg[arch->sp], &distance) ||
	      (!address.loads && (address.base == arch->sp || address.base == arch->fp)) ||
	      (!value.loads && value.base == arch->sp)))
		return;
	if (matters(arch, value))
		state->stored |= XP_BIT(value.base);
	at = find_store(state, address);
	if (at == XP_MAX_STORES)
		for (at = 0; at < XP_MAX_STORES && matters(arch, state->stores[at].value);)
			at++;
	if (at == XP_MAX_STORES) {
		state->overflowed = true;
		return;
	}
	if (at < state->store_count)
		forget_store(state, at);
	state->stores[state->store_count++] = (struct xp_store){ address, value, false };
}

static void assign(struct xp_symbolic *state, const struct xp_arch *arch, unsigned reg,
		   struct xp_term value)
{
	if (reg == arch->sp && value.base == unknown.base)
		value = xp_term_of(XP_OPERAND_COUNT + state->lost_sps++, 0);
	if (reg < XP_MAX_REGS)
		state->reg[reg] = value;
}

void xp_symbolic_clobber(struct xp_symbolic *state, const struct xp_arch *arch, uint64_t regs)
{
	for (; regs; regs &= regs - 1)
		assign(state, arch, (unsigned)__builtin_ctzll(regs), unknown);
}

static void load(struct xp_symbolic *state, const struct xp_arch *arch, unsigned reg,
		 struct xp_term address)
{
	struct xp_term value = xp_symbolic_load(state, address);
	unsigned at = find_store(state, address);

	/* Once a register is restored, another path may join on which it was never saved. */
	if (at < state->store_count && xp_term_equal(value, xp_term_of(reg, 0)) &&
	    reg != arch->sp && matters(arch, value))
		state->stores[at].restored = true;
	assign(state, arch, reg, value);
}

static struct xp_term sum(const struct xp_symbolic *state, const struct xp_move *move)
{
	struct xp_term added = state->reg[move->amount];
	int64_t sign = move->kind == XP_MOVE_ADD ? 1 : -1;

	return added.base == XP_OPERAND_ZERO ?
		       xp_term_plus(state->reg[move->base], sign * added.offset[0]) :
		       unknown;
}

void xp_symbolic_run(struct xp_symbolic *state, const struct xp_arch *arch,
		     const struct xp_action *action)
{
	for (unsigned i = 0; i < action->move_count; i++) {
		const struct xp_move *move = &action->moves[i];
		struct xp_term place = xp_term_plus(state->reg[move->base], move->amount);

		if (move->kind == XP_MOVE_STORE)
			store(state, arch, place, state->reg[move->reg]);
		else if (move->kind == XP_MOVE_LOAD)
			load(state, arch, move->reg, place);
		else
			assign(state, arch, move->reg,
			       move->kind == XP_MOVE_COPY ? place : sum(state, move));
	}
	xp_symbolic_clobber(state, arch, action->clobbers);
}
