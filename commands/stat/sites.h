/* Finds where the functions of --function start. */
#ifndef XP_COMMANDS_STAT_SITES_H
#define XP_COMMANDS_STAT_SITES_H

#include "commands/stat/count_set.h"
#include "commands/stat/request.h"
#include "libbase/error.h"

struct xp_sites {
	const char *name;    /* without any FILE: */
	const char *image;   /* a path, or "[kernel]" */
	const char *absence; /* if no file has it, what to say if the kernel has none either */
	enum xp_probe_kind kind;
	bool is_split;	   /* into a head that callers may inline, and a NAME.part.N */
	int fd;		   /* of the file; -1 for the kernel */
	GArray *file_offs; /* uint64_t: overloads, clones and static namesakes count as one */
};

/* Appends a struct xp_sites for each. A name that no file of the target has is the kernel's. */
int xp_sites_find(const struct xp_stat_request *request, GPtrArray *functions,
		  struct xp_error *err);

struct xp_sites *xp_sites_new(const char *name, const char *image, enum xp_probe_kind kind);
void xp_sites_free(struct xp_sites *sites);

#endif
