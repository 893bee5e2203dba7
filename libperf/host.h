/* What this machine's kernel says of itself and of its limits. */
#ifndef XP_PERF_HOST_H
#define XP_PERF_HOST_H

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* The value of kernel.NAME, or `otherwise`. */
int64_t xp_host_sysctl(const char *name, int64_t otherwise);

/* The numbers (int) in a list such as "0-3,8". NULL if it is malformed or empty. */
GArray *xp_cpu_list_parse(const char *text);

#define XP_CPU_LIST_FORM "a list such as 0,4-7, of numbers up to 8191"

#define XP_ONLINE_CPUS "/sys/devices/system/cpu/online"

/* The online CPUs; the list may have holes. */
GArray *xp_host_cpus(void);

/* Whether such a list has the CPU, or is empty. */
bool xp_cpu_list_allows(const char *text, int cpu);

/* The CPUs that such a list allows, and on which this thread may run. False if there is none. */
bool xp_cpu_list_usable(const char *text, cpu_set_t *set);

/* Whether the NMI watchdog is on. It then keeps a counter of each CPU. */
bool xp_host_has_watchdog(void);

#endif
