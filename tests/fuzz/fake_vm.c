#include "tests/fuzz/fake_vm.h"

#include <sys/mman.h>

#include "libbase/file.h"

void fake_vm_open(struct fake_vm *fake, const struct xp_runtime *runtime,
		  const struct xp_vm_facts *facts)
{
	struct xp_image *binary = xp_image_new(XP_IMAGE_FILE, "/runtime");

	*fake = (struct fake_vm){ .runtime = runtime };
	fake->vm = xp_vm_new((struct xp_vm){ .facts = facts,
					     .family = &fake->family,
					     .binary = binary,
					     .forget = runtime->forget });
	xp_image_put(binary);
	fake->vm->memory_fd = memfd_create("memory", MFD_CLOEXEC);
	xp_vm_prepare(fake->vm);
}

void fake_vm_close(struct fake_vm *fake)
{
	xp_vm_free(fake->vm);
	if (fake->family.state)
		fake->runtime->forget_all(&fake->family);
	xp_vm_family_clear(&fake->family);
}

void fake_vm_write(struct fake_vm *fake, uint64_t address, const void *bytes, size_t size)
{
	if (xp_file_write_at(fake->vm->memory_fd, bytes, size, (off_t)address))
		g_error("cannot write a fake VM's memory");
}

char *fake_vm_describe(const struct xp_frame *frame)
{
	struct xp_symbol_info symbol;

	if (frame->kind != XP_FRAME_RUNTIME)
		return g_strdup("native");
	if (frame->image->problem)
		return g_strconcat("?", frame->image->problem, NULL);
	symbol = xp_function_table_symbol(frame->image->functions, frame->offset);
	return g_strdup_printf("%s %s:%u", symbol.name, symbol.file,
			       (unsigned)(frame->offset - symbol.start));
}
