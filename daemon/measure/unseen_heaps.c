#include "daemon/measure/unseen_heaps.h"

#include <unistd.h>

#include "daemon/source/heap/layout.h"
#include "daemon/stack/runtimes.h"
#include "libbase/text.h"

#define SETUID "the loader preloads nothing into a program that is setuid or has capabilities"

enum {
	MOST_CAVEATS = 8,
	/* A program whose heap is seen stays within these, even with the smallest blocks. */
	MOST_WASTE = 4,
	MOST_CODE_BYTES = 64 << 20,
};

static void add(GPtrArray *caveats, const char *part, const char *program, const char *reason)
{
	char *line = caveats->len < MOST_CAVEATS ?
			     g_strdup_printf("xprof cannot see %sthe heap of %s: %s.", part,
					     program, reason) :
			     g_strdup("Nor can it see the heaps of some further programs.");

	if (g_ptr_array_find_with_equal_func(caveats, line, g_str_equal, NULL))
		g_free(line);
	else
		g_ptr_array_add(caveats, line);
}

void xp_unseen_heap_add(GPtrArray *caveats, const struct xp_process *process, const char *reason)
{
	add(caveats, "", process->program ? process->program : process->comm, reason);
}

void xp_unseen_heap_add_part(GPtrArray *caveats, const struct xp_process *process,
			     const char *reason)
{
	add(caveats, "all of ", process->program ? process->program : process->comm, reason);
}

static const char *why_unheard(const struct xp_process *process, const struct xp_image *program)
{
	bool has_libraries = false;

	for (size_t i = 0; i < process->maps.count; i++) {
		const struct xp_image *image = process->maps.sorted[i].image;

		if (g_str_has_suffix(image->path, "/" XP_HEAP_LIBRARY))
			return "it could not reach xprof, as from another network namespace, or under a tight 'ulimit -n', '-f' or '-v'";
		has_libraries |= image != program && *image->path == '/';
	}
	if (!has_libraries)
		return "it is linked statically";
	if (program->status.st_mode & (S_ISUID | S_ISGID))
		return SETUID;
	if (xp_arch_native() && program->machine != xp_arch_native()->elf_machine)
		return "it is for another architecture than xprof";
	return "it did not load xprof's library, as when LD_PRELOAD has been cleared";
}

void xp_unseen_heap_explain(GPtrArray *caveats, const struct xp_process *process, bool is_heard)
{
	struct xp_image *program = NULL;
	const char *managed = NULL;

	for (size_t i = 0; i < process->maps.count; i++) {
		struct xp_image *image = process->maps.sorted[i].image;

		if (image->path == process->program)
			program = image;
		if (!g_strcmp0(image->runtime, "python"))
			managed =
				"only what Python takes from malloc() is here, under its native functions. That includes small objects only if PYTHONMALLOC=malloc is set";
		else if (!g_strcmp0(image->runtime, "java") ||
			 !g_strcmp0(image->runtime, "javascript"))
			managed =
				"its runtime has a heap of its own, so only what that takes from malloc() is here";
	}
	if (!program)
		return;
	if (xp_runtimes_is_go(program))
		xp_unseen_heap_add(
			caveats, process,
			is_heard ?
				"Go has a heap of its own, so only what its C code allocates is here" :
				"Go has a heap of its own");
	else if (!is_heard)
		xp_unseen_heap_add(caveats, process, why_unheard(process, program));
	else if (managed)
		xp_unseen_heap_add_part(caveats, process, managed);
}

void xp_unseen_heap_compare(GPtrArray *caveats, uint64_t peak_bytes, uint64_t resident_bytes)
{
	if (!caveats->len && resident_bytes > MOST_WASTE * peak_bytes + MOST_CODE_BYTES)
		xp_texts_add(
			caveats,
			"The command had %s in memory, but its heap came to only %s. xprof cannot see what comes from mmap(), or from an allocator that is linked in under other names.",
			xp_text_size(resident_bytes).text, xp_text_size(peak_bytes).text);
}

/* The kernel also says so of a process that gains privilege, as it takes the counters away. */
void xp_unseen_heap_note_exit(GPtrArray *caveats, uint32_t pid)
{
	g_autofree char *exe = g_strdup_printf("/proc/%u/exe", pid);
	char name[XP_COMM_BYTES] = "";

	if (readlink(exe, name, 1) >= 0 || errno != EACCES || xp_procfs_is_zombie(pid))
		return;
	xp_procfs_comm(pid, pid, name);
	add(caveats, "", name, SETUID);
}
