/* Tells the kernel's own code from that of BPF programs, and of modules, which come unannounced. */
#ifndef XP_DAEMON_SYSTEM_KERNEL_H
#define XP_DAEMON_SYSTEM_KERNEL_H

#include "daemon/system/image.h"
#include "libperf/record.h"

struct xp_kernel;

struct xp_kernel *xp_kernel_new(void);

/* That of a recording: it has only the parts that are placed in it, and asks nothing of /proc. */
struct xp_kernel *xp_kernel_new_recorded(void);
void xp_kernel_place(struct xp_kernel *kernel, uint64_t start, uint64_t end,
		     struct xp_image *image);

void xp_kernel_free(struct xp_kernel *kernel);

/*
 * The image that held `address` at `time_ns`, borrowed until a call with a later time. A module
 * that is loaded again, or in the place of another, is another image.
 */
struct xp_image *xp_kernel_image_at(struct xp_kernel *kernel, uint64_t address, uint64_t time_ns);

/* Each piece of generated code is an image, with one symbol. */
void xp_kernel_note_code(struct xp_kernel *kernel, const struct xp_code_record *code);

/* Learns the BPF programs that exist, which only a privileged caller can. */
void xp_kernel_list_code(struct xp_kernel *kernel);

/* After records were lost, other code may lie where some was known. */
void xp_kernel_distrust(struct xp_kernel *kernel);

/* The start of a module of the running kernel, such as "[ext4]"; 0 if it has none. */
uint64_t xp_kernel_module_start(struct xp_kernel *kernel, const char *path);

/* Any thread may tell where the kernel's own code lies; that saves rereading the module list. */
void xp_kernel_set_core(struct xp_kernel *kernel, uint64_t start, uint64_t end);

#endif
