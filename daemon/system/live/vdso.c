#include "daemon/system/live/vdso.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "libbase/file.h"

enum {
	MAX_VDSO_BYTES = 1 << 20
};

bool xp_vdso_is_compat(const struct xp_mapping_record *mapping)
{
	return sizeof(void *) == 8 && mapping->start <= UINT32_MAX;
}

int xp_vdso_copy(uint32_t pid, const struct xp_mapping_record *mapping)
{
	bool own = !xp_vdso_is_compat(mapping);
	size_t size = MIN(mapping->length, MAX_VDSO_BYTES);
	g_autofree void *bytes = g_malloc(size);
	uintptr_t address = own ? getauxval(AT_SYSINFO_EHDR) : (uintptr_t)mapping->start;
	struct iovec to = { bytes, size }, from = { GSIZE_TO_POINTER(address), size };
	int fd;

	if (process_vm_readv(own ? getpid() : (pid_t)pid, &to, 1, &from, 1, 0) != (ssize_t)size)
		return -1;
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd >= 0 && xp_file_write_at(fd, bytes, size, 0))
		xp_close(&fd);
	return fd;
}

struct xp_image *xp_vdso_read(uint32_t pid, const struct xp_mapping_record *mapping)
{
	int fd = xp_vdso_copy(pid, mapping);
	struct xp_image *image;
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		xp_close(&fd);
		return NULL;
	}
	image = xp_image_new(XP_IMAGE_FILE, mapping->path);
	xp_image_set_file(image, fd, &status);
	if (image->problem)
		g_clear_pointer(&image, xp_image_put);
	return image;
}
