#include "daemon/system/live/bpf.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "libbase/file.h"
#include "libbinary/binary.h"

enum {
	MAX_FUNCTIONS = 256 /* of a program: the verifier's limit */
};

/* The kernel refuses an argument whose unused bytes are not zero. */
static const union bpf_attr blank;

static int call(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static void list_functions(int fd, struct xp_maps *maps)
{
	uint64_t starts[MAX_FUNCTIONS] = { 0 };
	uint32_t lengths[MAX_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)starts,
				      .nr_jited_func_lens = MAX_FUNCTIONS,
				      .jited_func_lens = (uintptr_t)lengths };
	union bpf_attr attr = blank;
	g_autofree char *tag = NULL;

	attr.info.bpf_fd = (uint32_t)fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (call(BPF_OBJ_GET_INFO_BY_FD, &attr))
		return;
	tag = xp_build_id_text(info.tag, sizeof(info.tag));
	for (uint32_t i = 0; i < MIN(info.nr_jited_ksyms, MAX_FUNCTIONS) && starts[i]; i++) {
		g_autoptr(GString) name = g_string_new(NULL);

		g_string_printf(name, "bpf_prog_%s%s%.*s", tag, *info.name ? "_" : "",
				(int)sizeof(info.name), info.name);
		if (i)
			g_string_append_printf(name, ".%u", i);
		xp_maps_add_kernel_code(maps, &(struct xp_code_record){ starts[i], lengths[i],
									name->str, true, false });
	}
}

void xp_bpf_list(struct xp_maps *maps)
{
	union bpf_attr next = blank;

	for (; !call(BPF_PROG_GET_NEXT_ID, &next); next.start_id = next.next_id) {
		union bpf_attr by_id = blank;
		XP_AUTO_FD fd = -1;

		by_id.prog_id = next.next_id;
		fd = call(BPF_PROG_GET_FD_BY_ID, &by_id);
		if (fd >= 0)
			list_functions(fd, maps);
	}
}
