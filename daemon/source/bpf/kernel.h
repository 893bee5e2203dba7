/*
 * The parts of the kernel that the BPF program uses. libbpf finds each field's true place when it
 * loads the program, so one object serves every version, on x86-64 and on aarch64.
 */
#ifndef XP_DAEMON_SOURCE_BPF_KERNEL_H
#define XP_DAEMON_SOURCE_BPF_KERNEL_H

#include <stdint.h>

/* The kernel's own headers differ with the architecture, and libbpf's need only these of them. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
typedef uint8_t __u8;
typedef uint16_t __u16, __be16;
typedef uint32_t __u32, __be32, __wsum;
typedef uint64_t __u64;
typedef int32_t __s32;
typedef int64_t __s64;
/* NOLINTEND(bugprone-reserved-identifier) */

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

enum {
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_RINGBUF = 27,
	BPF_F_MMAPABLE = 1 << 10,
	BPF_RB_FORCE_WAKEUP = 2,
	PF_EXITING = 4,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	unsigned long sp;
	unsigned long bp;	     /* x86-64 */
	unsigned long long regs[31]; /* aarch64 */
};

struct file {
	void *f_inode;
};

struct mm_struct {
	unsigned long start_stack, start_code, end_code, mmap_base;
	struct file *exe_file;
};

struct thread_struct {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value;
	} uw; /* aarch64 */
};

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	struct task_struct *group_leader;
	unsigned long long start_time, self_exec_id;
	struct mm_struct *mm;
	unsigned long sas_ss_sp, sas_ss_size;
	void *perf_event_ctxp;
	struct thread_struct thread;
};

/* Before Linux 6.2, hardware and software counters had a context each. */
struct task_struct___old {
	void *perf_event_ctxp[2];
};

struct perf_buffer {
	struct {
		long unused;
	} head;
};

struct perf_event {
	struct perf_event *parent;
	struct perf_buffer *rb;
};

#pragma clang attribute pop

/* What the program's context really points to. It is the same in every version. */
struct sample_context {
	void *regs, *data;
	struct perf_event *event;
};

#endif
