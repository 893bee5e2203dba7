#include "daemon/stack/unwind/program.h"

#include <dwarf.h>
#include <glib.h>

enum {
	MAX_OPS = 64,
	MAX_DEPTH = 16,
	MAX_STEPS = 256
};

struct expression {
	struct xp_operation *ops;
	size_t count;
};

struct xp_program {
	unsigned link;
	struct expression cfa;
	struct expression regs[XP_MAX_REGS]; /* empty: the frame leaves it alone */
};

/* An operation that it does not know is taken to have no operand, and fails if it is run. */
static void take_operands(struct xp_cursor *cur, struct xp_operation *op)
{
	unsigned atom = op->atom;

	if (atom >= DW_OP_const1u && atom <= DW_OP_const8s) {
		size_t size = 1U << (atom - DW_OP_const1u) / 2;
		uint64_t sign = (atom - DW_OP_const1u) % 2 ? XP_BIT(8 * size - 1) : 0;

		op->number = (xp_cursor_fixed(cur, size, false) ^ sign) - sign;
	} else if (atom == DW_OP_pick || atom == DW_OP_skip || atom == DW_OP_bra) {
		op->number = xp_cursor_fixed(cur, atom == DW_OP_pick ? 1 : 2, false);
	} else if (atom == DW_OP_consts || (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)) {
		op->number = (uint64_t)xp_cursor_sleb(cur);
	} else if (atom == DW_OP_constu || atom == DW_OP_plus_uconst || atom == DW_OP_regx ||
		   atom == DW_OP_bregx) {
		op->number = xp_cursor_uleb(cur);
		op->number2 = atom == DW_OP_bregx ? (uint64_t)xp_cursor_sleb(cur) : 0;
	}
}

/* As an expression that gives an address, or else ends as a value. Empty if it is unusable. */
static struct expression compile(const struct xp_cell *cell, bool is_cfa)
{
	struct xp_operation ops[MAX_OPS + 2];
	struct xp_cursor cur = { 0 };
	size_t count = 0;

	if (cell->kind == XP_CELL_SAME || cell->kind == XP_CELL_UNDEFINED)
		return (struct expression){ 0 };
	/* The CFA is there before any other register's expression starts. No branch leads to it. */
	if (!is_cfa)
		ops[count++] = (struct xp_operation){ DW_OP_call_frame_cfa, .offset = UINT32_MAX };
	if (cell->kind == XP_CELL_IS_REGISTER)
		ops[count++] = (struct xp_operation){ DW_OP_bregx, 0, cell->reg,
						      (uint64_t)cell->offset };
	else if (cell->kind == XP_CELL_AT_OFFSET || cell->kind == XP_CELL_IS_OFFSET)
		ops[count++] = (struct xp_operation){ DW_OP_plus_uconst,
						      .number = (uint64_t)cell->offset };
	else
		cur = xp_cursor_over(cell->expression, cell->size);
	for (; xp_cursor_left(&cur) && count <= MAX_OPS; count++) {
		ops[count] =
			(struct xp_operation){ .offset = (uint32_t)(cur.at - cell->expression) };
		ops[count].atom = xp_cursor_u8(&cur);
		take_operands(&cur, &ops[count]);
	}
	if (!is_cfa && cell->kind != XP_CELL_AT_OFFSET && cell->kind != XP_CELL_AT_EXPRESSION)
		ops[count++] = (struct xp_operation){ DW_OP_stack_value, .offset = cell->size };
	if (cur.failed || count > MAX_OPS)
		count = 0;
	return (struct expression){ g_memdup2(ops, count * sizeof(*ops)), count };
}

struct xp_program *xp_program_new(const struct xp_arch *arch, const struct xp_cfi_row *row,
				  uint64_t link)
{
	struct xp_program program = { .link = (unsigned)link };

	if (link >= arch->reg_count || !(program.cfa = compile(&row->cfa, true)).count)
		return NULL;
	for (unsigned reg = 0; reg < arch->reg_count; reg++)
		program.regs[reg] = compile(&row->regs[reg], false);
	return g_memdup2(&program, sizeof(program));
}

void xp_program_free(struct xp_program *program)
{
	if (!program)
		return;
	g_free(program->cfa.ops);
	for (unsigned reg = 0; reg < XP_MAX_REGS; reg++)
		g_free(program->regs[reg].ops);
	g_free(program);
}

struct machine {
	uint64_t values[MAX_DEPTH];
	size_t depth;
	enum xp_walk_end failure;
};

static void fail(struct machine *m, enum xp_walk_end failure)
{
	if (!m->failure)
		m->failure = failure;
}

static void push(struct machine *m, uint64_t value)
{
	if (m->depth < MAX_DEPTH)
		m->values[m->depth++] = value;
	else
		fail(m, XP_WALK_BAD_FRAME);
}

static uint64_t peek(struct machine *m, uint64_t below)
{
	if (below < m->depth)
		return m->values[m->depth - 1 - below];
	fail(m, XP_WALK_BAD_FRAME);
	return 0;
}

static uint64_t pop(struct machine *m)
{
	uint64_t value = peek(m, 0);

	m->depth -= m->depth > 0;
	return value;
}

static void push_register(struct machine *m, const struct xp_regs *regs, uint64_t reg,
			  uint64_t offset)
{
	if (xp_regs_has(regs, reg))
		push(m, regs->value[reg] + offset);
	else
		fail(m, XP_WALK_BAD_FRAME);
}

static uint64_t apply_binary(struct machine *m, unsigned atom)
{
	uint64_t b = pop(m), a = pop(m);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	default:
		fail(m, XP_WALK_NO_RULE);
		return 0;
	}
}

static void execute(struct machine *m, const struct xp_operation *op, const struct xp_regs *regs,
		    struct xp_stack_copy *stack, uint64_t cfa)
{
	uint64_t a = 0, b;

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		push(m, op->atom - DW_OP_lit0);
	} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
		push(m, op->number);
	} else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		push_register(m, regs, op->atom - DW_OP_breg0, op->number);
	} else if (op->atom == DW_OP_bregx) {
		push_register(m, regs, op->number, op->number2);
	} else if (op->atom == DW_OP_regx) {
		push_register(m, regs, op->number, 0);
	} else if (op->atom == DW_OP_call_frame_cfa) {
		push(m, cfa);
	} else if (op->atom == DW_OP_plus_uconst) {
		push(m, pop(m) + op->number);
	} else if (op->atom == DW_OP_deref) {
		if (!xp_stack_read(stack, pop(m), &a))
			fail(m, XP_WALK_SHORT_COPY);
		push(m, a);
	} else if (op->atom == DW_OP_dup || op->atom == DW_OP_over || op->atom == DW_OP_pick) {
		push(m, peek(m, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
	} else if (op->atom == DW_OP_drop) {
		pop(m);
	} else if (op->atom == DW_OP_swap) {
		b = pop(m);
		a = pop(m);
		push(m, b);
		push(m, a);
	} else if (op->atom == DW_OP_neg || op->atom == DW_OP_not) {
		push(m, ~pop(m) + (op->atom == DW_OP_neg));
	} else if (op->atom != DW_OP_nop && op->atom != DW_OP_stack_value) {
		push(m, apply_binary(m, op->atom));
	}
}

/* The index of the operation that a branch leads to, or `count` for the end. */
static size_t branch_target(const struct xp_operation *ops, size_t count,
			    const struct xp_operation *branch)
{
	uint64_t offset = branch->offset + 3 + (uint64_t)(int16_t)branch->number;
	size_t at = 0;

	while (at < count && ops[at].offset != offset)
		at++;
	return at;
}

enum xp_walk_end xp_expression_eval(const struct xp_operation *ops, size_t count,
				    const struct xp_regs *regs, struct xp_stack_copy *stack,
				    uint64_t cfa, uint64_t *result)
{
	struct machine m = { 0 };
	uint64_t value;

	for (size_t at = 0, steps = 0; at < count && !m.failure; steps++) {
		const struct xp_operation *op = &ops[at++];

		if (steps == MAX_STEPS)
			fail(&m, XP_WALK_BAD_FRAME);
		else if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			execute(&m, op, regs, stack, cfa);
		else if (op->atom == DW_OP_skip || pop(&m))
			at = branch_target(ops, count, op);
	}
	value = pop(&m);
	if (!m.failure)
		*result = stack->word_size == 4 ? (uint32_t)value : value;
	return m.failure;
}

/* Gives the caller the value of `reg`. */
static enum xp_walk_end recover(const struct expression *where, const struct xp_arch *arch,
				const struct xp_regs *regs, struct xp_stack_copy *stack,
				uint64_t cfa, unsigned reg, struct xp_regs *caller)
{
	uint64_t sp = regs->value[arch->sp], value = 0, slot;
	unsigned last = where->ops[where->count - 1].atom;
	enum xp_walk_end failure = xp_expression_eval(where->ops, where->count, regs, stack, cfa,
						      &value);

	if (!failure && last != DW_OP_stack_value && last != DW_OP_regx) {
		bool copied = xp_stack_read(stack, slot = value, &value);

		/* A slot below sp was popped, or is in the red zone, where it stays intact. */
		if (slot < sp && reg != arch->pc && !(copied && sp - slot <= arch->red_zone))
			return XP_WALK_NONE;
		failure = copied ? XP_WALK_NONE : XP_WALK_SHORT_COPY;
	}
	if (failure)
		caller->known &= ~XP_BIT(reg);
	else
		xp_regs_set(caller, reg, value);
	return failure;
}

enum xp_walk_end xp_program_run(const struct xp_program *program, const struct xp_arch *arch,
				struct xp_stack_copy *stack, struct xp_regs *regs)
{
	struct xp_regs caller = *regs;
	uint64_t cfa = 0;
	enum xp_walk_end failure = xp_expression_eval(program->cfa.ops, program->cfa.count, regs,
						      stack, 0, &cfa);

	if (failure)
		return failure;
	caller.known &= arch->preserved | (program->link == arch->pc ? 0 : XP_BIT(program->link));
	xp_regs_set(&caller, arch->sp, cfa);
	for (unsigned reg = 0; reg < arch->reg_count; reg++) {
		if (!program->regs[reg].count)
			continue;
		failure = recover(&program->regs[reg], arch, regs, stack, cfa, reg, &caller);
		if (failure && reg == program->link)
			return failure;
	}
	if (!xp_regs_has(&caller, program->link))
		return XP_WALK_BAD_FRAME;
	xp_regs_set(&caller, arch->pc, caller.value[program->link]);
	*regs = caller;
	return XP_WALK_NONE;
}
