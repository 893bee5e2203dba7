#include "daemon/stack/runtime/python/remote.h"

#include "daemon/reading.h"
#include "daemon/stack/runtime/python/build.h"

typedef struct remote *handle_t;
#define STEP static
#define PART_BYTES 4096
#define bounded(value, most) MIN(value, (uint64_t)(most))

#include "daemon/stack/runtime/python/walker.h"

enum {
	HINTED_THREADS = 1024
};

struct remote {
	struct walk walk;
	struct xp_vm *vm;
	GByteArray *reading;
	guint start; /* of this walk's part of it */
	const struct xp_python_codes *known;
	struct thread_hint *hints;
	uint64_t room[PART_BYTES / 8];
};

PART struct walk *walk_of(handle_t remote)
{
	return &remote->walk;
}

PART bool fetch(handle_t remote, void *to, uint64_t size, uint64_t address)
{
	return xp_vm_read(remote->vm, address, to, size);
}

PART void *room_in(handle_t remote)
{
	return remote->reading->len - remote->start + PART_BYTES > XP_MAX_READING_BYTES ?
		       NULL :
		       remote->room;
}

PART void append(handle_t remote, uint64_t size)
{
	g_byte_array_append(remote->reading, (const uint8_t *)remote->room, (size + 7) & ~7U);
}

PART struct thread_hint *hint_of(handle_t remote, uint64_t key)
{
	return &remote->hints[key % HINTED_THREADS];
}

PART bool is_described(handle_t remote, const struct walk *walk)
{
	const struct xp_python_code *code = xp_python_codes_find(remote->known, walk->fingerprint);

	return code && code->function;
}

/* It will be known once this reading has been taken. */
PART void set_described(const struct walk *walk G_GNUC_UNUSED)
{
}

void xp_python_read_thread(struct xp_vm *vm, const struct xp_python_codes *known, void **hints,
			   uint64_t thread_pointer, GByteArray *reading)
{
	struct remote remote = { { xp_python_order_of(vm), .thread_pointer = thread_pointer },
				 vm,
				 reading,
				 reading->len,
				 .known = known };

	if (!*hints)
		*hints = g_new0(struct thread_hint, HINTED_THREADS);
	remote.hints = *hints;
	walk_thread(&remote, &remote.walk);
}

static bool is_still_there(struct remote *remote, const struct xp_python_item *frame)
{
	return identify(remote, frame->address) &&
	       (remote->walk.fingerprint == frame->fingerprint ||
		remote->walk.outline == frame->fingerprint);
}

/* The process runs on, so the object is checked both before and after. */
void xp_python_read_code(struct xp_vm *vm, const struct xp_python_item *frame, GByteArray *reading)
{
	struct remote remote = { .walk.order = xp_python_order_of(vm),
				 .vm = vm,
				 .reading = reading,
				 .start = reading->len };

	if (!is_still_there(&remote, frame))
		return;
	remote.walk.fingerprint = frame->fingerprint;
	if (!describe(&remote) || !is_still_there(&remote, frame))
		g_byte_array_set_size(reading, remote.start);
}
