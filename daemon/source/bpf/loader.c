#include "daemon/source/bpf/loader.h"

#include <glib.h>

#include "config.h"

#ifdef HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/source/bpf/kernel_types.h"
#include "libbase/file.h"

XP_BPF_OBJECT(xp_copy_program, "daemon/source/bpf/copy.bpf.o");

static struct bpf_map *map_of(const struct bpf_object *object, const char *name)
{
	return bpf_object__find_map_by_name(object, name);
}

static void set_up(struct bpf_object *object, const struct xp_copy_settings *settings,
		   uint32_t cpus)
{
	struct bpf_map *rings = map_of(object, "xprof_rings"),
		       *hints = map_of(object, "xprof_hints");

	bpf_map__set_value_size(rings, (uint32_t)xp_copy_ring_size(settings));
	bpf_map__set_max_entries(rings, cpus);
	bpf_map__set_value_size(hints, sizeof(struct xp_copy_hint));
	bpf_map__set_max_entries(hints, settings->hint_count);
	bpf_map__set_max_entries(map_of(object, "xprof_bell"), (uint32_t)getpagesize());
}

static int share_maps(struct bpf_object *object, const struct xp_bpf_fds *fds)
{
	int result = bpf_map__reuse_fd(map_of(object, "xprof_rings"), fds->rings);

	if (!result)
		result = bpf_map__reuse_fd(map_of(object, "xprof_bell"), fds->bell);
	return result ? result : bpf_map__reuse_fd(map_of(object, "xprof_readers"), fds->readers);
}

static int keep(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int explain(int code, struct xp_error *err)
{
	if (code == -EPERM)
		return xp_refuse(
			err, code,
			"BPF is forbidden here, as in a container, or by a security policy");
	return xp_fail(err, code, "the kernel refuses the BPF program");
}

/* `types_fd` is an empty file, which must stay open until the object is loaded. */
static int open_object(const struct xp_bpf_object *embedded,
		       const struct xp_copy_settings *settings, int types_fd,
		       struct bpf_object **object)
{
	g_autofree char *types_path = g_strdup_printf("/proc/self/fd/%d", types_fd);
	struct bpf_object_open_opts options;
	int result;

	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);
	/* libbpf wants zeros in the padding too, which an initializer does not promise. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.object_name = "xprof";
	options.btf_custom_path = types_path;
	*object = bpf_object__open_mem(embedded->start, (size_t)(embedded->end - embedded->start),
				       &options);
	if (!*object)
		return -errno;
	result = bpf_map__set_initial_value(map_of(*object, ".rodata"), settings,
					    sizeof(*settings));
	return result ? result : xp_kernel_types_write(types_fd, bpf_object__btf(*object));
}

static int program_of(const struct bpf_object *object)
{
	return bpf_program__fd(bpf_object__next_program(object, NULL));
}

int xp_bpf_load(const struct xp_copy_settings *settings, uint32_t cpus, struct xp_bpf_fds *fds,
		struct xp_error *err)
{
	XP_AUTO_FD types_fd = memfd_create("types", MFD_CLOEXEC);
	struct bpf_object *object;
	int result = open_object(&xp_copy_program, settings, types_fd, &object);

	if (!result) {
		set_up(object, settings, cpus);
		result = bpf_object__load(object);
	}
	if (!result)
		*fds = (struct xp_bpf_fds){
			keep(program_of(object)),
			keep(bpf_map__fd(map_of(object, "xprof_rings"))),
			keep(bpf_map__fd(map_of(object, "xprof_hints"))),
			keep(bpf_map__fd(map_of(object, "xprof_bell"))),
			keep(bpf_map__fd(map_of(object, "xprof_readers"))),
		};
	bpf_object__close(object);
	return result ? explain(result, err) : 0;
}

int xp_bpf_load_reader(const struct xp_bpf_object *reader, const struct xp_copy_settings *settings,
		       const struct xp_bpf_fds *fds)
{
	XP_AUTO_FD types_fd = memfd_create("types", MFD_CLOEXEC);
	uint32_t place = settings->next_reader - 1U;
	struct bpf_object *object;
	int result = open_object(reader, settings, types_fd, &object);

	if (!result)
		result = share_maps(object, fds);
	if (!result)
		result = bpf_object__load(object);
	if (!result)
		result = bpf_map_update_elem(fds->readers, &place, (int[]){ program_of(object) },
					     BPF_ANY);
	if (!result)
		result = keep(bpf_map__fd(map_of(object, "xprof_orders")));
	bpf_object__close(object);
	return result;
}

#else

int xp_bpf_load(const struct xp_copy_settings *settings G_GNUC_UNUSED, uint32_t cpus G_GNUC_UNUSED,
		struct xp_bpf_fds *fds G_GNUC_UNUSED, struct xp_error *err)
{
	return xp_refuse(err, -ENOSYS,
			 "this xprof was built without BPF, which needs libbpf and clang");
}

int xp_bpf_load_reader(const struct xp_bpf_object *reader G_GNUC_UNUSED,
		       const struct xp_copy_settings *settings G_GNUC_UNUSED,
		       const struct xp_bpf_fds *fds G_GNUC_UNUSED)
{
	return -ENOSYS;
}

#endif
