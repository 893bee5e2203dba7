#include "daemon/stack/runtime/hotspot/way_out.h"

#include "daemon/stack/unwind/arch/x86.h"

enum {
	WORD = 8,
	IN_REGISTER = -1,
	MOST_STEPS = 4096,  /* the stubs for digests are long and straight */
	SETTLED_STEPS = 48, /* after as many that leave sp alone, a frame is whole */
	MOST_DEPTH = 1 << 23,
};

#define ENTER "\x55\x48\x8b\xec" /* push %rbp; mov %rsp, %rbp */

/* One path from the pc. Offsets are from the value that the base had there. */
struct path {
	uint64_t pc;
	enum xp_jvm_base base; /* untold once sp is set to something unknown */
	int64_t sp, fp_at;

	bool pushed_fp;	  /* on this path, so the next pop of it changes nothing */
	unsigned settled; /* the steps since sp changed */
};

static struct xp_jvm_way_out way_of(const struct path *path, int64_t return_at, int64_t fp_at)
{
	if (return_at < 0 || return_at > MOST_DEPTH || fp_at > return_at)
		return (struct xp_jvm_way_out){ 0 };
	return (struct xp_jvm_way_out){ (int32_t)return_at, (int32_t)MAX(fp_at, IN_REGISTER),
					path->base };
}

static struct xp_jvm_way_out by_size(const struct path *path, const struct xp_jvm_blob *blob)
{
	int64_t end = path->sp + blob->frame_bytes;

	return blob->frame_bytes ? way_of(path, end - WORD, end - WORD - WORD) :
				   (struct xp_jvm_way_out){ 0 };
}

struct xp_jvm_way_out xp_jvm_usual_way_out(const struct xp_jvm_blob *blob)
{
	return by_size(&(struct path){ .base = XP_JVM_BY_SP }, blob);
}

/* A prologue may store the frame pointer in a frame that it has made. */
static bool stores_fp_at(const uint8_t *code, uint32_t offset)
{
	uint32_t wide = htole32(offset);

	return (XP_CODE_IS(code, "\x48\x89\x6c\x24") && code[4] == offset) ||
	       (XP_CODE_IS(code, "\x48\x89\xac\x24") && !memcmp(code + 4, &wide, sizeof(wide)));
}

/* These two, for a blob that states its frame's size and one that does not, return whether the
 * instruction settles the matter. */
static bool ends_in_frame(const struct path *path, const struct xp_jvm_blob *blob,
			  const uint8_t *code, enum xp_effect effect, struct xp_jvm_way_out *way)
{
	if (effect == XP_PUSHES_FP)
		*way = way_of(path, path->sp, IN_REGISTER);
	else if (stores_fp_at(code, blob->frame_bytes - 2 * WORD))
		*way = way_of(path, path->sp + blob->frame_bytes - WORD, IN_REGISTER);
	else if (effect == XP_POPS_FP && *code == 0x5d)
		*way = way_of(path, path->sp + WORD, path->sp);
	else if (effect == XP_LEAVES)
		*way = (struct xp_jvm_way_out){ WORD, 0, XP_JVM_BY_FP };
	else if (effect == XP_CALLS || effect == XP_JUMPS_INDIRECTLY || effect == XP_STOPS ||
		 *code == 0xf4 /* hlt */ || path->settled > SETTLED_STEPS)
		*way = by_size(path, blob);
	else
		return false;
	return true;
}

static bool ends_without_frame(const struct path *path, const uint8_t *code, enum xp_effect effect,
			       struct xp_jvm_way_out *way)
{
	if (XP_CODE_IS(code, ENTER) || effect == XP_JUMPS_INDIRECTLY)
		*way = way_of(path, path->sp, path->fp_at);
	else if (XP_CODE_IS(code, "\x48\x8b\xec"))
		*way = way_of(path, path->sp + WORD, path->fp_at);

	else
		return false;
	return true;
}

static void step(struct path *path, const uint8_t *code, struct xp_decoded next)
{
	path->pc += next.length;
	path->settled++;
	if (next.effect == XP_MOVES_SP) {
		path->sp -= next.amount;
		path->base = next.amount ? path->base : XP_JVM_UNTOLD;
		path->settled = 0;
	} else if (next.effect == XP_PUSHES_FP) {
		path->sp -= WORD;
		path->pushed_fp = true;
	}
	/* A frame pointer that was popped is that of the frame whose end sp has come to. */
	if ((next.effect == XP_LEAVES || next.effect == XP_RESETS_SP) &&
	    path->fp_at == IN_REGISTER) {
		path->base = XP_JVM_BY_FP;
		path->sp = 0;
		path->pushed_fp = false;
	}
	if (next.effect == XP_LEAVES || (next.effect == XP_POPS_FP && *code == 0x5d)) {
		path->fp_at = path->pushed_fp ? path->fp_at : path->sp;
		path->pushed_fp = false;
		path->sp += WORD;
	}
}

struct xp_jvm_way_out xp_jvm_way_out(struct xp_jvm_memory *memory, const struct xp_jvm_blob *blob,
				     uint64_t pc)
{
	bool has_frame = blob->frame_bytes;
	struct path path = { pc, XP_JVM_BY_SP, .fp_at = IN_REGISTER }, furthest = { 0 };
	struct xp_jvm_way_out way = { 0 };

	for (int i = 0; i < MOST_STEPS; i++) {
		uint8_t code[XP_INSTRUCTION_BYTES];
		struct xp_decoded next;

		xp_jvm_read(memory, path.pc, code, sizeof(code));
		next = xp_x86_decode(&xp_arch_x86_64, code);
		/* A stub keeps its frame as it passes an exception on. Other jumps out are tail
		 * calls. */
		if (has_frame && !blob->compile_id && !xp_jvm_is_in(blob->whole, path.pc))
			return by_size(&path, blob);
		if (next.effect == XP_RETURNS || !xp_jvm_is_in(blob->whole, path.pc))
			return way_of(&path, path.sp, path.fp_at);
		if (has_frame ? ends_in_frame(&path, blob, code, next.effect, &way) :
				ends_without_frame(&path, code, next.effect, &way))
			break;
		if (next.effect == XP_STOPS)
			break;
		step(&path, code, next);
		if (next.effect == XP_BRANCHES && path.pc + (uint64_t)next.amount > furthest.pc) {
			furthest = path;
			furthest.pc += (uint64_t)next.amount;
		}
		/* A stub's loop that ends with a jump is left by a branch. */
		if (next.effect == XP_JUMPS && next.amount < 0 && !has_frame &&
		    furthest.pc >= path.pc && xp_jvm_is_in(blob->whole, furthest.pc))
			path = furthest;
		else if (next.effect == XP_JUMPS)
			path.pc += (uint64_t)next.amount;
	}
	return way;
}

bool xp_jvm_follows_call(struct xp_jvm_memory *memory, uint64_t pc)
{
	uint8_t code[XP_CODE_BEFORE + XP_INSTRUCTION_BYTES];
	int64_t distance;

	xp_jvm_read(memory, pc - XP_CODE_BEFORE, code, sizeof(code));
	return xp_x86_call_before(code + XP_CODE_BEFORE, &distance) != XP_CALL_NONE;
}
