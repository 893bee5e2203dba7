#include "commands/control/daemon.h"

#include "libsession/layout.h"
#include "libsession/status_file.h"

pid_t xp_daemon_find(const char *dir, struct xp_error *err)
{
	pid_t pid = xp_lock_holder(dir, XP_STATUS_FILE), other;

	if (!*dir)
		return xp_refuse(err, -EINVAL, "-d needs the name of a directory");
	if (pid == -EACCES)
		return xp_refuse(
			err, pid,
			"cannot read %s: permission denied; use sudo, or start the daemon with --group",
			dir);
	if (pid != -ESRCH)
		return pid < 0 ? xp_fail(err, pid, "cannot read %s/" XP_STATUS_FILE, dir) : pid;
	other = xp_lock_holder(dir, XP_LOCK_FILE);
	if (other > 0)
		return xp_refuse(
			err, pid,
			"no daemon is running for %s; another xprof (pid %d) is writing there", dir,
			other);
	return xp_refuse(err, pid, "no daemon is running for %s", dir);
}
