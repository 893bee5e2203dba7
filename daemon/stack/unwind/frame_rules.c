#include "daemon/stack/unwind/frame_rules.h"

const struct xp_rule xp_no_rule = { .kind = XP_RULE_NONE };

struct xp_shape xp_shape_at(struct xp_rule_cache *rules, struct xp_image *image, uint64_t file_off,
			    bool interrupted)
{
	const struct xp_rule *rule = xp_rule_at(
		rules, image, file_off, interrupted ? XP_ASK_EXACT_SHAPE : XP_ASK_RETURN_SHAPE);
	struct xp_shape shape = { .linked = XP_MAYBE };

	if (rule->kind == XP_RULE_SHAPE)
		shape = rule->shape;
	/* Generated code that only dispatches, with no prologue, is a stub for virtual calls. */
	if (image->generated && shape.dispatches && shape.linked == XP_MAYBE)
		shape.empty = XP_YES;
	return shape;
}

int64_t xp_record_offset(const struct xp_arch *arch, const struct xp_rule *rule)
{
	if (xp_calls_push(arch) || rule->kind != XP_RULE_OFFSETS || rule->cfa_reg != arch->sp)
		return -1;
	for (unsigned i = 0; i < rule->saved_count; i++)
		if (rule->saved.reg[i] == arch->fp)
			return (int64_t)rule->cfa_offset + rule->saved.offset[i];
	return -1;
}

const struct xp_rule *xp_frame_rule(struct xp_rule_cache *rules, const struct xp_frame *frame,
				    bool interrupted)
{
	return xp_rule_at(rules, frame->image, frame->offset + !interrupted,
			  interrupted ? XP_ASK_EXACT : XP_ASK_RETURN);
}

const struct xp_rule *xp_frame_callee_rule(struct xp_rule_cache *rules,
					   const struct xp_frame *caller, uint64_t *offset)
{
	const struct xp_rule *rule = xp_rule_at(rules, caller->image, caller->offset + 1,
						XP_ASK_CALL);

	if (rule->kind != XP_RULE_CALL || rule->call.kind == XP_CALL_NONE ||
	    rule->call.kind == XP_CALL_UNKNOWN)
		return &xp_no_rule;
	*offset = caller->offset + 1 + (uint64_t)rule->call.distance;
	return xp_rule_at(rules, caller->image, *offset, XP_ASK_EXACT);
}

bool xp_frame_is_in_string(struct xp_rule_cache *rules, const struct xp_frame *leaf)
{
	const struct xp_rule *rule = xp_rule_at(rules, leaf->image, leaf->offset, XP_ASK_CALL);

	return rule->kind == XP_RULE_CALL && rule->call.at_string;
}

bool xp_frame_is_root(struct xp_rule_cache *rules, const struct xp_frame *caller)
{
	const struct xp_rule *rule = xp_rule_at(rules, caller->image, caller->offset + 1,
						XP_ASK_RETURN);

	return rule->kind == XP_RULE_ROOT || (rule->flags & XP_RULE_NEAR_ENTRY);
}

bool xp_frame_is_start_routine(struct xp_rule_cache *rules, const struct xp_frame *caller)
{
	return xp_rule_at(rules, caller->image, caller->offset + 1, XP_ASK_RETURN)->flags &
	       XP_RULE_UNCALLED;
}

bool xp_frame_hides_caller(struct xp_rule_cache *rules, const struct xp_frame *frame,
			   bool interrupted)
{
	struct xp_image *image = frame->image;
	uint64_t offset = frame->offset + !interrupted;
	const struct xp_rule *rule = xp_rule_at(rules, image, offset,
						interrupted ? XP_ASK_EXACT : XP_ASK_RETURN);
	const struct xp_arch *arch = image->code ? xp_arch_of_machine(image->machine) : NULL;
	enum xp_answer linked;

	if (image->searching)
		return true;
	if (arch && xp_record_offset(arch, rule) >= 0)
		return xp_shape_at(rules, image, offset, interrupted).linked == XP_NO;
	if (rule->kind != XP_RULE_NONE)
		return rule->kind != XP_RULE_ROOT && !(rule->flags & XP_RULE_LINKED);
	/* A compiler's function shows its prologue. An interpreter's generated code need not. */
	linked = xp_shape_at(rules, image, offset, interrupted).linked;
	return image->kind == XP_IMAGE_FILE && arch ? linked != XP_YES : linked == XP_NO;
}
