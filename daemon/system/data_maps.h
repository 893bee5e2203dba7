/*
 * What a process's data addresses lie in. Its maps of data hold every mapping, of code too, as an
 * image that has only a name. No file is opened for them: it may be large, and is nobody's code.
 */
#ifndef XP_DAEMON_SYSTEM_DATA_MAPS_H
#define XP_DAEMON_SYSTEM_DATA_MAPS_H

#include "daemon/system/maps.h"

/* The images that processes share, by their names. Free it with g_hash_table_unref(). */
GHashTable *xp_data_names_new(void);

void xp_data_maps_add(struct xp_maps *data, GHashTable *names,
		      const struct xp_mapping_record *record);

/* A thread's frames lie from `sp` up to `top`. If that is laid out as a thread's stack, it is named
 * so. */
void xp_data_maps_note_stack(struct xp_maps *data, uint32_t tid, uint64_t sp, uint64_t top);

/*
 * The image that holds an address, borrowed; or NULL. If that is one of `code`'s binaries, *offset
 * is the address that its symbols have; in another file, it is the offset there.
 */
struct xp_image *xp_data_maps_find(const struct xp_maps *data, const struct xp_maps *code,
				   const char *program, uint64_t address, uint64_t *offset);

/* Without maps of data: the code of the binary that was loaded at an address, or NULL. */
const struct xp_mapping *xp_data_maps_binary_at(const struct xp_maps *code, uint64_t address,
						uint64_t *elf_vaddr);

#endif
