/* What sets .NET's code apart: much of it is in files, and not all of it keeps a frame pointer. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_DOTNET_H
#define XP_DAEMON_STACK_RUNTIME_JIT_DOTNET_H

#include "daemon/stack/unwind/arch/arch.h"
#include "daemon/system/image.h"

enum {
	XP_DOTNET_BYTES_BEFORE = 256,
	XP_DOTNET_BYTES_AFTER = 512,
};

/* Its precompiled methods are mapped from such a file, and announced like generated code. */
bool xp_is_dotnet_assembly(const struct xp_image *image);

/* Sets the rule where the frame pointer is the caller's. The site has the bytes above. */
void xp_dotnet_recognize(const struct xp_arch *arch, const struct xp_code_site *site,
			 struct xp_rule *rule);

#endif
