/*
 * Programs whose true profile is known. Usage: workload MODE [ARG...]; times are in ms of CPU.
 * With WORKLOAD_SPEED=N in the environment, each takes an Nth of that. With WORKLOAD_STALLS=FILE,
 * it adds a line there, in microseconds, whenever a hypervisor has had the CPU for long.
 */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/if_alg.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stall.h"

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#ifndef HEAVY /* renamed at build time to tell two builds apart */
#define HEAVY heavy
#endif

static volatile unsigned long sink;
static char **args;
static long speed;
static const char *stalls;

static long number(int index)
{
	return strtol(args[index], NULL, 10);
}

__attribute__((constructor)) static void read_environment(void)
{
	const char *text = getenv("WORKLOAD_SPEED");

	speed = text ? strtol(text, NULL, 10) : 0;
	stalls = getenv("WORKLOAD_STALLS");
}

static __attribute__((noinline)) void note_stall(void)
{
	long gap = gap_us();

	if (gap > 50000) {
		int fd = open(stalls, O_WRONLY | O_CREAT | O_APPEND, 0666);

		dprintf(fd, "%ld\n", gap);
		close(fd);
	}
}

/*
 * The thread's clock may run on while a hypervisor has the CPU, and no sample is taken then. That
 * could be much of a brief burn, so at speed no step of the clock counts for more than 2 ms.
 */
static inline long cpu_us(void)
{
	static _Thread_local long last_us, sum_us;
	struct timespec now;
	long now_us;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	now_us = now.tv_sec * 1000000 + now.tv_nsec / 1000;
	if (stalls)
		note_stall();
	if (!speed)
		return now_us;
	sum_us += now_us - last_us < 2000 ? now_us - last_us : 2000;
	last_us = now_us;
	return sum_us * speed;
}

/* A macro, so that the time lands in the function that uses it. */
#define BURN(us)                                          \
	for (long end = cpu_us() + (us); cpu_us() < end;) \
		for (int i = 0; i < 50000; i++)           \
	(sink = sink * 3 + i)

KEEP void HEAVY(long us)
{
	BURN(us);
}

KEEP void light(long us)
{
	BURN(us);
}

/* In short rounds, so that a stall of the machine takes from both alike. */
KEEP static void *split(void *unused)
{
	for (int round = 0; round < 12; round++) {
		HEAVY(37500);
		light(12500);
	}
	return unused;
}

static void mode_split(void)
{
	split(NULL);
}

static void mode_spin(void)
{
	HEAVY(number(0) * 1000);
}

/* Has samples at all times, for a tenth of a CPU. */
static void mode_trickle(void)
{
	for (;;) {
		HEAVY(5000);
		usleep(45000);
	}
}

/* Leaves a file to show that it ran to its end. */
static void mode_finish(void)
{
	mode_spin();
	close(creat(args[1], 0600));
}

KEEP static void descend(long depth)
{
	if (depth)
		descend(depth - 1);
	else
		HEAVY(400000);
}

static void mode_deep(void)
{
	descend(number(0));
}

KEEP static void pong(int depth);

KEEP static void ping(int depth)
{
	pong(depth);
}

KEEP static void pong(int depth)
{
	if (depth)
		ping(depth - 1);
	else
		HEAVY(300000);
}

static void mode_mutual(void)
{
	ping(5);
}

KEEP static void from_left(void)
{
	HEAVY(450000);
}

KEEP static void from_right(void)
{
	HEAVY(150000);
}

KEEP static void mode_callers(void)
{
	from_left();
	from_right();
}

/* A frame that is realigned and of variable size, which takes a DWARF expression on x86. */
KEEP static void realigned(long size)
{
	_Alignas(128) volatile char aligned[128];
	volatile char variable[size];

	aligned[0] = variable[0] = 1;
	HEAVY(300000);
	sink += aligned[0] + variable[0];
}

static void mode_realigned(void)
{
	realigned(100);
}

static volatile sig_atomic_t handled;

KEEP static void on_signal(int signo)
{
	HEAVY(300000);
	handled = signo;
}

KEEP static void interrupted(void)
{
	while (!handled)
		sink++;
}

/* With the argument 1, the handler takes a siginfo, which on i386 is another kind of frame. */
static void mode_signal(void)
{
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = number(0) ? SA_SIGINFO : 0 };

	sigaction(SIGALRM, &action, NULL);
	ualarm(20000, 0);
	interrupted();
}

static void count_signal(int signo)
{
	handled += signo == SIGTERM;
}

/* Says when it is ready; its exit status is the number of SIGTERMs. */
static void mode_count_signals(void)
{
	signal(SIGTERM, count_signal);
	close(creat("ready", 0600));
	while (!handled)
		sink++;
	usleep(300000);
	exit(handled);
}

KEEP static void below_untouched_pages(void)
{
	volatile char mostly_unused[40000];

	mostly_unused[0] = 1;
	HEAVY(200000);
	sink += mostly_unused[0];
}

/* A new thread's stack has no pages that earlier calls touched. */
static void *gap_thread(void *unused)
{
	below_untouched_pages();
	return unused;
}

static void run_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, body, argument);
	pthread_join(thread, NULL);
}

static void mode_gap(void)
{
	run_thread(gap_thread, NULL);
}

static void await_file(const char *path)
{
	while (access(path, F_OK))
		usleep(5000);
}

/* Spins when the file appears. */
static void mode_cued(void)
{
	await_file(args[1]);
	mode_spin();
}

static void *split_on_cue(void *path)
{
	if (path)
		await_file(path);
	return split(NULL);
}

/* With an argument, the other thread begins when that file appears. */
static void mode_leader_exits(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, split_on_cue, args[0]);
	pthread_exit(NULL);
}

KEEP static void *brief(void *unused)
{
	HEAVY(300);
	return unused;
}

static void mode_brief_processes(void)
{
	for (long n = number(0); n > 0; n--) {
		if (!fork()) {
			brief(NULL);
			_exit(0);
		}
		wait(NULL);
	}
}

static void mode_brief_threads(void)
{
	for (long n = number(0); n > 0; n--)
		run_thread(brief, NULL);
}

static void *named(void *name)
{
	prctl(PR_SET_NAME, name);
	light(150000);
	return NULL;
}

static void mode_threads(void)
{
	run_thread(named, args[0]);
	HEAVY(450000);
}

static void *present(void *unused)
{
	await_file(args[0]);
	HEAVY(450000);
	return unused;
}

/* One thread that exists at once, and one that starts when the file appears. */
static void mode_attachable(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, present, NULL);
	await_file(args[0]);
	run_thread(named, "future");
	pthread_join(thread, NULL);
}

static void *waiter(void *unused)
{
	await_file(args[0]);
	HEAVY(5000);
	return unused;
}

/* Makes 200 threads over a third of a second; each burns 5 ms when the file appears. */
static void mode_spawning(void)
{
	static pthread_t threads[200];

	for (int i = 0; i < 200; i++) {
		pthread_create(&threads[i], NULL, waiter, NULL);
		usleep(1000);
	}
	for (int i = 0; i < 200; i++)
		pthread_join(threads[i], NULL);
}

static void *idler(void *unused)
{
	return unused;
}

/* Makes threads without a pause until the file appears; 50 ms later, 8 that burn 5 ms each. */
static void mode_restless(void)
{
	while (access(args[0], F_OK))
		run_thread(idler, NULL);
	usleep(50000);
	for (int i = 0; i < 8; i++)
		run_thread(waiter, NULL);
}

static pthread_barrier_t all_started;

/* In turn, or they would starve whatever else the machine runs. */
static void *crowd_member(void *unused)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	pthread_barrier_wait(&all_started);
	pthread_mutex_lock(&turn);
	HEAVY(2000);
	pthread_mutex_unlock(&turn);
	return unused;
}

/* Makes that many threads and says "ready". Each burns 2 ms when the file appears. */
static void mode_crowd(void)
{
	unsigned count = (unsigned)strtoul(args[0], NULL, 10);
	pthread_t *threads = calloc(count, sizeof(*threads));

	pthread_barrier_init(&all_started, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, crowd_member, NULL))
			abort();
	puts("ready");
	fflush(stdout);
	await_file(args[1]);
	pthread_barrier_wait(&all_started);
	for (unsigned i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void *exec_args(void *unused)
{
	execv(args[0], args);
	return unused;
}

static void mode_thread_execs(void)
{
	light(150000);
	run_thread(exec_args, NULL);
}

/* Runs one program, then gives its pid to a child that does not exec. */
static void mode_pid_reuse(void)
{
	pid_t pid = fork();
	struct clone_args again = { .exit_signal = SIGCHLD,
				    .set_tid = (size_t)&pid,
				    .set_tid_size = 1 };
	long second;

	if (!pid)
		exec_args(NULL);
	wait(NULL);
	second = syscall(SYS_clone3, &again, sizeof(again));
	if (!second) {
		light(150000);
		_exit(0);
	}
	exit(second < 0 ? 77 : wait(NULL) < 0);
}

static void run_plugin(const char *path, const char *symbol, long us)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void *function = dlsym(plugin, symbol);

	printf("%p\n", function);
	((void (*)(long))function)(us);
	dlclose(plugin);
}

static void mode_plugins(void)
{
	run_plugin("./first.so", "first", 450000);
	run_plugin("./other.so", "other", 150000);
}

static void map_many_times(void)
{
	for (int i = 0; i < 20000; i++)
		munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

/* So that all its records go to one ring. */
static void stay_on_one_cpu(void)
{
	cpu_set_t one_cpu;

	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	sched_setaffinity(0, sizeof(one_cpu), &one_cpu);
}

/* Stops its parent, the collector, and swaps the plugin once the ring of mappings is full. */
static void mode_flood(void)
{
	stay_on_one_cpu();
	run_plugin("./first.so", "first", 100000);
	kill(getppid(), SIGSTOP);
	map_many_times();
	run_plugin("./other.so", "other", 200000);
	kill(getppid(), SIGCONT);
	usleep(200000);
	/* These samples have the collector read the mappings, in time for the next. */
	light(10000);
	usleep(400000);
	/* Only now does the kernel tell of the loss, which is over. */
	munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	light(100000);
}

/* After a loss, a late collector finds in /proc a library that has replaced the sampled one. */
static void mode_replace(void)
{
	void *library = dlopen("./first.so", RTLD_NOW);
	void (*first)(long) = (void (*)(long))dlsym(library, "first");

	stay_on_one_cpu();
	kill(getppid(), SIGSTOP);
	map_many_times();
	kill(getppid(), SIGCONT);
	usleep(300000);
	kill(getppid(), SIGSTOP);
	first(100000);
	dlclose(library);
	dlopen("./other.so", RTLD_NOW);
	kill(getppid(), SIGCONT);
	usleep(300000);
}

static void mode_map(void)
{
	for (long n = number(0); n > 0; n--)
		map_many_times();
}

/* Gives some 2 MB of records for each second of CPU time, as two CPUs that start programs do. */
static void mode_map_steadily(void)
{
	for (long now = cpu_us(), end = now + number(0) * 1000; now < end; now = cpu_us()) {
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
		while (cpu_us() < now + 50)
			;
	}
}

static void mode_stall(void)
{
	kill(getppid(), SIGSTOP);
	HEAVY(600000);
	kill(getppid(), SIGCONT);
}

/* Spends its time in PLT stubs, a tiny library function and the vDSO. */
KEEP static void library_calls(void)
{
	struct timespec now;

	for (long end = cpu_us() + 400000; cpu_us() < end;) {
		for (int i = 0; i < 2000; i++) {
			clock_gettime(CLOCK_MONOTONIC, &now);
			for (int j = 0; j < 10; j++)
				sink += strlen(args[0]);
		}
	}
}

static void mode_library(void)
{
	library_calls();
}

KEEP static void reads_zeros(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	/* Reading the clock is a system call too, and must stay a small part. */
	for (long end = cpu_us() + 400000; cpu_us() < end;)
		for (int i = 0; i < 16; i++)
			sink += (unsigned long)read(fd, buffer, sizeof(buffer));
}

static void mode_kernel(void)
{
	reads_zeros();
}

/* Hashes in the kernel with an algorithm that a module provides. */
static void mode_hash(void)
{
	static char buffer[1 << 16];
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0), fd;

	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", args[0]);
	if (bind(algorithm, (struct sockaddr *)&address, sizeof(address)))
		exit(1);
	fd = accept(algorithm, NULL, NULL);
	for (long end = cpu_us() + number(1) * 1000; cpu_us() < end;)
		sink += (unsigned long)write(fd, buffer, sizeof(buffer));
}

KEEP static void touch_pages(long pages)
{
	long size = sysconf(_SC_PAGESIZE);
	char *map = mmap(NULL, pages * size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(map, pages * size, MADV_NOHUGEPAGE);
	for (long page = 0; page < pages; page++)
		sink += map[page * size];
}

static void mode_faults(void)
{
	touch_pages(number(0));
	HEAVY(200000);
}

/* Visits so many distinct stacks that the tree of callers outgrows a segment. */
KEEP static void wander(int depth)
{
	static unsigned long state = 1;

	state = state * 1103515245 + 12345;
	if (!depth) {
		for (int i = 0; i < 10000; i++)
			sink += i;
	} else if (state >> 16 & 1) {
		wander(depth - 1);
		sink++;
	} else {
		wander(depth - 1);
		sink--;
	}
}

static void mode_wander(void)
{
	for (long end = cpu_us() + number(0) * 1000; cpu_us() < end;)
		wander(800);
}

static const struct {
	const char *name;
	void (*run)(void);
	int arguments;
} modes[] = {
	{ "split", mode_split, 0 },
	{ "spin", mode_spin, 1 },
	{ "trickle", mode_trickle, 0 },
	{ "finish", mode_finish, 2 },
	{ "cued", mode_cued, 2 },
	{ "deep", mode_deep, 1 },
	{ "mutual", mode_mutual, 0 },
	{ "callers", mode_callers, 0 },
	{ "realigned", mode_realigned, 0 },
	{ "signal", mode_signal, 1 },
	{ "count-signals", mode_count_signals, 0 },
	{ "gap", mode_gap, 0 },
	{ "leader-exits", mode_leader_exits, 0 },
	{ "brief-processes", mode_brief_processes, 1 },
	{ "brief-threads", mode_brief_threads, 1 },
	{ "threads", mode_threads, 1 },
	{ "attachable", mode_attachable, 1 },
	{ "spawning", mode_spawning, 1 },
	{ "restless", mode_restless, 1 },
	{ "crowd", mode_crowd, 2 },
	{ "thread-execs", mode_thread_execs, 1 },
	{ "pid-reuse", mode_pid_reuse, 1 },
	{ "plugins", mode_plugins, 0 },
	{ "flood", mode_flood, 0 },
	{ "replace", mode_replace, 0 },
	{ "map", mode_map, 1 },
	{ "map-steadily", mode_map_steadily, 1 },
	{ "stall", mode_stall, 0 },
	{ "library", mode_library, 1 },
	{ "kernel", mode_kernel, 0 },
	{ "hash", mode_hash, 2 },
	{ "faults", mode_faults, 1 },
	{ "wander", mode_wander, 1 },
};

int main(int argc, char **argv)
{
	args = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(argv[1], modes[i].name) && argc - 2 >= modes[i].arguments) {
			modes[i].run();
			return 0;
		}
	}
	fputs("workload: unknown mode, or too few arguments\n", stderr);
	return 2;
}
