#include "report/views/locks.h"

#include <inttypes.h>

#include "report/model/data_access.h"
#include "report/model/wait_kinds.h"

struct lock {
	const struct xp_data_access *variable; /* NULL unless it lies in one */
	const struct xp_context_info *owner;   /* NULL unless it goes by its address */
	uint64_t address;
};

static struct lock lock_of(const struct xp_profile *profile, uint32_t detail, unsigned kind)
{
	const struct xp_wait_detail *wait = XP_AT(profile->waits, xp_wait_detail, detail - 1);
	const struct xp_data_access *access = xp_data_access_of(profile, wait->access);
	/* These have two futexes, side by side. */
	bool is_pair = kind == XP_WAIT_CONDITION || kind == XP_WAIT_RWLOCK;

	if (xp_wait_facts[kind].common_lock)
		return (struct lock){ 0 };
	if (access->variable)
		return (struct lock){ .variable = access };
	return (struct lock){ .owner = XP_CONTEXT(profile, wait->context),
			      .address = access->address & (is_pair ? -8ULL : -1ULL) };
}

struct xp_key xp_lock_key(const struct xp_profile *profile, uint32_t detail, unsigned kind)
{
	struct lock lock = lock_of(profile, detail, kind);

	/* Those that differ only in how idle they are have one name, and so one row. */
	if (g_str_equal(xp_wait_facts[kind].name, xp_wait_facts[XP_WAIT_OTHER].name))
		kind = XP_WAIT_OTHER;
	if (lock.variable)
		return (struct xp_key){ lock.variable->variable_start,
					1ULL << 63 | (uint64_t)lock.variable->image << 8 | kind };
	return (struct xp_key){ lock.address, (lock.owner ? lock.owner->pid : 0) << 8 | kind };
}

static char *name_of(const struct xp_profile *profile, struct lock lock, unsigned kind)
{
	if (lock.variable)
		return xp_data_access_name(profile, lock.variable);
	if (lock.owner)
		return g_strdup_printf("0x%" PRIx64, lock.address);
	return g_strdup(xp_wait_facts[kind].common_lock);
}

char *xp_lock_label(const struct xp_profile *profile, uint32_t detail, unsigned kind)
{
	struct lock lock = lock_of(profile, detail, kind);
	g_autofree char *name = name_of(profile, lock, kind);

	if (lock.variable)
		return g_strdup_printf("%s in %s (%s)", name,
				       xp_image_base_name(XP_IMAGE(profile, lock.variable->image)),
				       xp_wait_facts[kind].name);
	if (lock.owner)
		return g_strdup_printf("%s in pid %" PRIu64 " (%s)", name, lock.owner->pid,
				       xp_wait_facts[kind].name);
	return g_steal_pointer(&name);
}

void xp_lock_put(json_object *row, const struct xp_profile *profile, uint32_t detail, unsigned kind)
{
	struct lock lock = lock_of(profile, detail, kind);
	g_autofree char *name = name_of(profile, lock, kind);

	xp_json_put(row, "lock", xp_json_text(name));
	xp_json_put(row, "lock_kind", xp_json_text(xp_wait_facts[kind].name));
	xp_json_put(row, "lock_image",
		    xp_json_text(lock.variable ?
					 XP_IMAGE(profile, lock.variable->image)->info.path :
					 NULL));
	xp_json_put(row, "lock_pid", lock.owner ? xp_json_count(lock.owner->pid) : NULL);
}
