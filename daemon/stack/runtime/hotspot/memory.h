/* Reads a JVM's memory a field at a time. Fields that lie together cost one system call. */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_MEMORY_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_MEMORY_H

#include "daemon/stack/runtime/vm.h"
#include "libbase/cursor.h"

enum {
	XP_JVM_LINE_BYTES = 1024,
	XP_JVM_LINES = 32
};

struct xp_jvm_memory {
	struct xp_vm *vm;
	bool is_open; /* within an inspection */
	bool missed;  /* a read was tried outside one; the caller clears it */
	uint64_t line_end[XP_JVM_LINES];
	uint8_t line[XP_JVM_LINES][XP_JVM_LINE_BYTES];
};

/* Begins an inspection. It ends when the caller clears `is_open`. */
void xp_jvm_memory_open(struct xp_jvm_memory *memory);

/* Whether what has been read so far is the JVM's, so that a conclusion from it may be kept. */
static inline bool xp_jvm_is_readable(struct xp_jvm_memory *memory)
{
	memory->missed |= !memory->is_open;
	return memory->is_open && !memory->vm->failure;
}

/* What cannot be read is zero. */
void xp_jvm_read(struct xp_jvm_memory *memory, uint64_t address, void *bytes, size_t size);

/* An unsigned number of up to 8 bytes. */
uint64_t xp_jvm_number(struct xp_jvm_memory *memory, uint64_t address, size_t size);

static inline uint64_t xp_jvm_word(struct xp_jvm_memory *memory, uint64_t address)
{
	return xp_jvm_number(memory, address, sizeof(address));
}

/* The start of a C string. */
struct xp_jvm_text {
	char text[40];
};

struct xp_jvm_text xp_jvm_text(struct xp_jvm_memory *memory, uint64_t address);

/* A number in HotSpot's UNSIGNED5 encoding, as that major version of Java writes it. */
uint32_t xp_jvm_unsigned5(struct xp_cursor *cursor, unsigned version);

#endif
