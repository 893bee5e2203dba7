#include "daemon/stack/runtime/hotspot/memory.h"

enum {
	USE_NS_PER_BYTE = 2, /* what is done with the bytes, which a loop may take from one line */
	UNSIGNED5_BYTES = 5,
	UNSIGNED5_BITS = 6,
	UNSIGNED5_MORE = 192, /* the least byte that another follows */
	FIRST_WITHOUT_ZEROS = 20,
};

void xp_jvm_memory_open(struct xp_jvm_memory *memory)
{
	memset(memory->line_end, 0, sizeof(memory->line_end));
	memory->is_open = true;
	memory->missed = false;
}

void xp_jvm_read(struct xp_jvm_memory *memory, uint64_t address, void *bytes, size_t size)
{
	if (!xp_jvm_is_readable(memory)) {
		memset(bytes, 0, size);
		return;
	}
	xp_vm_charge(memory->vm, USE_NS_PER_BYTE * size);
	for (size_t done = 0, part; done < size; done += part, address += part) {
		size_t offset = address % XP_JVM_LINE_BYTES;
		size_t index = address / XP_JVM_LINE_BYTES % XP_JVM_LINES;
		uint64_t end = address | (XP_JVM_LINE_BYTES - 1);

		if (memory->line_end[index] != end)
			xp_vm_read(memory->vm, address - offset, memory->line[index],
				   XP_JVM_LINE_BYTES);
		memory->line_end[index] = end;
		part = MIN(size - done, XP_JVM_LINE_BYTES - offset);
		memcpy((uint8_t *)bytes + done, memory->line[index] + offset, part);
	}
}

uint64_t xp_jvm_number(struct xp_jvm_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	xp_jvm_read(memory, address, &number, size);
	return le64toh(number);
}

struct xp_jvm_text xp_jvm_text(struct xp_jvm_memory *memory, uint64_t address)
{
	struct xp_jvm_text start = { "" };

	xp_jvm_read(memory, address, start.text, sizeof(start.text) - 1);
	return start;
}

uint32_t xp_jvm_unsigned5(struct xp_cursor *cursor, unsigned version)
{
	uint32_t number = 0, byte = UNSIGNED5_MORE;

	for (unsigned i = 0; i < UNSIGNED5_BYTES && byte >= UNSIGNED5_MORE; i++) {
		byte = xp_cursor_u8(cursor);
		number += (byte - (version >= FIRST_WITHOUT_ZEROS)) << UNSIGNED5_BITS * i;
	}
	return number;
}
