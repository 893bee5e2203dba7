#include "daemon/source/bpf/support.h"

#include <stdio.h>
#include <string.h>
#include <sys/capability.h>

#include "libbase/file.h"

#define VERSION(major, minor, patch) ((major) << 24 | (minor) << 16 | (patch))

enum {
	OLD_LARGEST_RING = (4 << 20) - (32 << 10), /* a value of a map had 4 MiB at most */
	LARGEST_RING = 64 << 20,
};

/* Debian calls every 6.1 "6.1.0", and gives the true number after its own name. */
static unsigned version_of(const struct utsname *host)
{
	const char *debian = strstr(host->version, " Debian ");
	char *at = (char *)(debian ? debian + strlen(" Debian ") : host->release);
	unsigned parts[3] = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(parts) && (!i || *at++ == '.'); i++)
		parts[i] = (unsigned)strtoul(at, &at, 10);
	return VERSION(parts[0], parts[1], parts[2]);
}

int xp_bpf_check_kernel(const struct utsname *host, struct xp_error *err)
{
	unsigned version = version_of(host);

	if (strcmp(host->machine, "x86_64") != 0 && strcmp(host->machine, "aarch64") != 0)
		return xp_refuse(err, -ENOTSUP, "the BPF program is for x86-64 and aarch64 only");
	if (version < VERSION(5U, 15, 0))
		return xp_refuse(err, -ENOSYS, "the BPF program needs Linux 5.15");
	/* Their copy_from_user_nofault() can wait for a lock that the interrupted code holds. */
	if ((version >= VERSION(5U, 19, 0) && version < VERSION(6U, 1, 36)) ||
	    (version >= VERSION(6U, 2, 0) && version < VERSION(6U, 3, 10)))
		return xp_refuse(
			err, -ENOSYS,
			"this kernel can freeze when BPF reads a stack; Linux 6.1.36 and 6.3.10 mend that");
	return version < VERSION(6U, 1, 0) ? OLD_LARGEST_RING : LARGEST_RING;
}

bool xp_bpf_has_tail_calls(void)
{
	struct utsname host;

	uname(&host);
	return !strcmp(host.machine, "x86_64") || version_of(&host) >= VERSION(6U, 0, 0);
}

static bool has(cap_t own, cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;

	cap_get_flag(own, capability, CAP_EFFECTIVE, &value);
	return value == CAP_SET;
}

int xp_bpf_check(struct xp_error *err)
{
	cap_t own = cap_get_proc();
	bool perfmon = has(own, CAP_PERFMON);
	bool privileged = has(own, CAP_SYS_ADMIN) || (has(own, CAP_BPF) && perfmon);
	g_autofree char *lockdown = xp_file_text("/sys/kernel/security/lockdown");
	struct utsname host;
	int result;

	cap_free(own);
	uname(&host);
	result = xp_bpf_check_kernel(&host, err);
	if (result < 0)
		return result;
	if (!privileged)
		return xp_refuse(err, -EPERM, "BPF needs CAP_BPF%s; use sudo",
				 perfmon ? "" : " and CAP_PERFMON");
	if (lockdown && strstr(lockdown, "[confidentiality]"))
		return xp_refuse(err, -EPERM, "the kernel is locked down, which forbids such BPF");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return xp_fail(err, -errno,
			       "BPF needs /sys/kernel/btf/vmlinux (CONFIG_DEBUG_INFO_BTF)");
	return result;
}
