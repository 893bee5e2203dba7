#include "daemon/stack/runtime/python/remote.h"

#include "daemon/reading.h"
#include "daemon/stack/runtime/python/build.h"

typedef struct remote *handle_t;
#define STEP static
#define PART_BYTES 4096
#define bounded(value, most) MIN(value, (uint64_t)(most))

#include "daemon/stack/runtime/python/walker.h"

enum {
	PAGE_BYTES = 4096,
	KEPT_PAGES = 61,
};

/* The thread stands still meanwhile, and a whole page takes little longer to read than a word. */
struct xp_python_watch {
	struct tables tables;
	uint64_t numbers[KEPT_PAGES]; /* plus 1 */
	uint8_t pages[KEPT_PAGES][PAGE_BYTES];
};

struct remote {
	struct walk walk;
	struct xp_vm *vm;
	GByteArray *reading;
	guint start;		       /* of this walk's part of it */
	struct xp_python_watch *watch; /* NULL unless it walks a thread */
	uint64_t room[PART_BYTES / 8];
};

PART struct walk *walk_of(handle_t remote)
{
	return &remote->walk;
}

PART bool fetch(handle_t remote, void *to, uint64_t size, uint64_t address)
{
	struct xp_python_watch *watch = remote->watch;
	uint64_t number = address / PAGE_BYTES, place = number % KEPT_PAGES;

	if (!watch || address % PAGE_BYTES + size > PAGE_BYTES)
		return xp_vm_read(remote->vm, address, to, size);
	if (watch->numbers[place] != number + 1)
		watch->numbers[place] = xp_vm_read(remote->vm, number * PAGE_BYTES,
						   watch->pages[place], PAGE_BYTES) ?
						number + 1 :
						0;
	memcpy(to, watch->pages[place] + address % PAGE_BYTES, size);
	return watch->numbers[place];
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

PART struct tables *tables_of(handle_t remote)
{
	return &remote->watch->tables;
}

void xp_python_read_thread(struct xp_vm *vm, struct xp_python_watch **watch,
			   uint64_t thread_pointer, GByteArray *reading)
{
	struct remote remote = { { xp_python_order_of(vm), .thread_pointer = thread_pointer },
				 vm,
				 reading,
				 reading->len,
				 .watch = *watch ? *watch : g_new0(struct xp_python_watch, 1) };

	*watch = remote.watch;
	memset(remote.watch->numbers, 0, sizeof(remote.watch->numbers));
	walk_thread(&remote, &remote.walk);
}

/* The sample's fingerprint lacks the hash of a text that BPF could not read. */
static bool is_still_there(struct remote *remote, const struct xp_python_item *frame)
{
	struct walk *walk = &remote->walk;

	memset(walk->memos, 0, sizeof(walk->memos));
	if (!identify(remote, walk, frame->address))
		return false;
	for (unsigned lacked = 0; lacked < 1U << XP_PYTHON_CODE; lacked++) {
		uint64_t fingerprint = walk->fingerprint;

		for (unsigned kind = 0; kind < XP_PYTHON_CODE; kind++)
			fingerprint ^= lacked >> kind & 1 ? walk->hashes[kind] : 0;
		if (fingerprint == frame->fingerprint)
			return true;
	}
	return false;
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
