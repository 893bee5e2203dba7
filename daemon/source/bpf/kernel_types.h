/*
 * To fit the program to a kernel, libbpf would copy all of that kernel's BTF twice and search it
 * once for each struct, which is half of the time that loading takes. So it is given only what it
 * needs.
 */
#ifndef XP_DAEMON_SOURCE_BPF_KERNEL_TYPES_H
#define XP_DAEMON_SOURCE_BPF_KERNEL_TYPES_H

struct btf;

/* Writes BTF with the kernel's structs that have a namesake in `program`. Returns 0 or -errno. */
int xp_kernel_types_write(int fd, const struct btf *program);

#endif
