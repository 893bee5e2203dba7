#include "commands/stat/images.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "libbase/file.h"
#include "libbinary/binary.h"
#include "libprocess/procfs.h"

static void add(GPtrArray *images, const char *path, const char *access)
{
	struct xp_target_image image;

	for (guint i = 0; i < images->len; i++)
		if (!strcmp(((const struct xp_target_image *)images->pdata[i])->path, path))
			return;
	image = (struct xp_target_image){ g_intern_string(path), g_intern_string(access) };
	g_ptr_array_add(images, g_memdup2(&image, sizeof(image)));
}

static char *loader_of(const struct xp_binary *binary)
{
	GElf_Phdr header;
	char path[PATH_MAX] = "";

	for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++)
		if (header.p_type == PT_INTERP &&
		    pread(binary->fd, path, MIN(header.p_filesz, sizeof(path) - 1),
			  (off_t)header.p_offset) > 0)
			return g_strdup(path);
	return NULL;
}

/* Only the loader knows its search path. Its lines are "NAME => PATH (ADDRESS)". */
static void add_libraries(GPtrArray *images, const char *loader, const char *program)
{
	const char *argv[] = { loader, "--list", program, NULL };
	g_autofree char *output = NULL;

	if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
			  &output, NULL, NULL, NULL))
		return;
	for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
		char *path = strstr(line, " => ") ? strstr(line, " => ") + strlen(" => ") : line;
		char *end = g_strrstr(path, " (0x");

		if (end && strchr(path, '/')) {
			*end = '\0';
			add(images, g_strstrip(path), path);
		}
	}
}

/* The program of "#!/bin/sh" or "#!/usr/bin/env python3". */
static char *interpreter_of(int fd)
{
	char line[256] = "";
	g_auto(GStrv) words = NULL;

	if (pread(fd, line, sizeof(line) - 1, 0) < 2 || !g_str_has_prefix(line, "#!"))
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	if (!g_shell_parse_argv(line + 2, NULL, &words, NULL))
		return NULL;
	return g_strdup(words[g_str_has_suffix(*words, "/env") && words[1]]);
}

static void add_program(GPtrArray *images, const char *name, bool may_be_script)
{
	g_autofree char *found = g_find_program_in_path(name);
	g_autofree char *path = found ? g_canonicalize_filename(found, NULL) : NULL;
	XP_AUTO_FD fd = found ? xp_file_open_regular(AT_FDCWD, found) : -1;
	g_autoptr(xp_binary_t) binary = fd < 0 ? NULL : xp_binary_new(fd, ELF_C_READ);
	g_autofree char *next = binary ? loader_of(binary) : interpreter_of(fd);

	if (binary)
		add(images, path, found);
	if (binary && next) {
		/* $ORIGIN is where the file really is. */
		g_autofree char *real = realpath(found, NULL);

		add_libraries(images, next, real);
	} else if (next && may_be_script) {
		add_program(images, next, false);
	}
}

static void add_mapped(void *images, uint32_t tid, const struct xp_mapping_record *mapping)
{
	/* That is the very file, whatever has become of its path. */
	g_autofree char *access = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
						  mapping->start, mapping->start + mapping->length);

	if (*mapping->path == '/')
		add(images, mapping->path, access);
}

GPtrArray *xp_images_of_target(const struct xp_stat_request *request)
{
	GPtrArray *images = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < request->pids->len; i++)
		xp_procfs_mappings(g_array_index(request->pids, uint32_t, i), add_mapped, images);
	if (*request->command && !request->pids->len)
		add_program(images, *request->command, true);
	return images;
}

GPtrArray *xp_images_named(const GPtrArray *images, const char *name)
{
	GPtrArray *named = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < images->len; i++) {
		const struct xp_target_image *image = images->pdata[i];
		g_autofree char *base = g_path_get_basename(image->path);

		if (!name || !strcmp(name, image->path) ||
		    (g_str_has_prefix(base, name) && strchr(".", base[strlen(name)])))
			add(named, image->path, image->access);
	}
	if (name && !named->len) {
		g_autofree char *found = g_file_test(name, G_FILE_TEST_IS_REGULAR) ?
						 g_strdup(name) :
						 g_find_program_in_path(name);
		g_autofree char *path = found ? g_canonicalize_filename(found, NULL) : NULL;

		if (found)
			add(named, path, found);
	}
	return named;
}

static bool has_symbol(const struct xp_binary *binary, uint32_t type)
{
	static const char *const anywhere[] = { "__cxa_throw", "__gxx_personality_v0",
						"rust_eh_personality", NULL };
	static const char *const imported[] = { "swapcontext",
						"makecontext",
						"jump_fcontext",
						"pthread_cancel",
						"_Unwind_RaiseException",
						NULL };
	GElf_Shdr header;
	Elf_Scn *section = xp_binary_section_of_type(binary, type, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);

		if (name && (g_strv_contains(anywhere, name) ||
			     (!symbol.st_shndx && g_strv_contains(imported, name))))
			return true;
	}
	return false;
}

bool xp_image_leaves_frames(int fd)
{
	g_autoptr(xp_binary_t) binary = fd < 0 ? NULL : xp_binary_new(fd, ELF_C_READ);

	return binary && (has_symbol(binary, SHT_DYNSYM) || has_symbol(binary, SHT_SYMTAB));
}
