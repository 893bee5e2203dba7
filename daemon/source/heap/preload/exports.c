#include "daemon/source/heap/preload/exports.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

extern char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* glibc makes these entries absolute on most machines, and musl on none. */
static void *table(ElfW(Sxword) tag)
{
	const ElfW(Dyn) *entry = _DYNAMIC;

	while (entry->d_tag != tag)
		entry++;
	return own_start + entry->d_un.d_ptr % (uintptr_t)own_start;
}

/* Loaders pass over a symbol whose value is 0. The library is linked with no code in those pages.
 */
void xp_exports_hide(const char *symbol)
{
	const char *names = table(DT_STRTAB);
	ElfW(Sym) *entry = table(DT_SYMTAB);
	size_t bytes;

	while (strcmp(names + entry->st_name, symbol) != 0)
		entry++;
	bytes = (size_t)((char *)(entry + 1) - own_start);
	if (mprotect(own_start, bytes, PROT_READ | PROT_WRITE))
		return;
	entry->st_value = 0;
	mprotect(own_start, bytes, PROT_READ);
}
