/*
 * A JIT compiler for x86-64, in miniature: jit MODE FORMAT.
 * FORMAT says how it announces code: map, buffered (a map that is written at exit), dump or none;
 * or in a map and a dump: both (all code in each), shared (the dump has the first only), short (as
 * .NET 10, a record lacks the code that it promises), garbled or headless. `cut` is `short` alone.
 * Times are in ms of CPU, and WORKLOAD_SPEED divides them, as in workload.c.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noinline, noclone))
#endif

enum {
	/* A longer one is time that a hypervisor took, in which there was no sample. */
	LONGEST_STEP_NS = 2000000
};

typedef void code_fn(long rounds, void (*callee)(long));

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
/* push %rbp; mov %rsp,%rbp; call *%rsi; pop %rbp; ret */
static const char framed[] = "\x55\x48\x89\xe5\xff\xd6\x5d\xc3";
/* As Python's trampolines: sub $8,%rsp; call *%rsi; add $8,%rsp; ret */
static const char frameless[] = "\x48\x83\xec\x08\xff\xd6\x48\x83\xc4\x08\xc3";

static const char *format;
static FILE *map, *dump;
static char *arena;
static volatile long sink;

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static bool is_one_of(const char *formats)
{
	return strstr(formats, format);
}

static void open_files(void)
{
	char path[64];

	if (!is_one_of("map buffered none")) {
		const uint32_t header[10] = {
			is_one_of("headless") ? 0 : 0x4a695444, 1, 40, 62, 0, getpid()
		};

		snprintf(path, sizeof(path), "jit-%d.dump", getpid());
		dump = fopen(path, "w+");
		if (!dump || mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump),
				  0) == MAP_FAILED)
			abort();
		fwrite(header, sizeof(header), 1, dump);
	}
	if (!is_one_of("dump cut none")) {
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
		map = fopen(path, "a");
		if (!map)
			abort();
		if (!is_one_of("buffered"))
			setvbuf(map, NULL, _IOLBF, 0);
		puts(path);
		fflush(stdout);
	}
}

/* A jitdump's record: kind 0 loads code, and kind 1 moves it. */
static void put_record(uint32_t kind, const uint64_t *fields, size_t count, const char *name,
		       size_t size)
{
	size_t tail = name ? strlen(name) + 1 + size : 0;
	const uint32_t head[] = { kind, 16 + 8 * count + tail };
	const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	fwrite(head, sizeof(head), 1, dump);
	fwrite(&now_ns, sizeof(now_ns), 1, dump);
	fwrite(fields, sizeof(*fields), count, dump);
	if (name) {
		fwrite(name, strlen(name) + 1, 1, dump);
		fwrite(arena, size < 4096 ? size : 0, 1, dump);
	}
}

static code_fn *emit(size_t offset, const char *bytes, const char *name)
{
	uint64_t at = (uintptr_t)(arena + offset), size = strlen(bytes);

	memcpy(arena + offset, bytes, size); /* NOLINT(bugprone-not-null-*): code */
	if (dump && !(is_one_of("shared") && !strcmp(name, "second")))
		put_record(0, (uint64_t[]){ 0, at, at, size, 0 }, 5, name, size);
	if (is_one_of("short cut") && !strcmp(name, "first"))
		put_record(0, (uint64_t[]){ 0, at + 4096, at + 4096, 65536, 0 }, 5, "stubs", 65536);
	if (is_one_of("garbled"))
		fputs("These bytes are not a record.", dump);
	if (map)
		fprintf(map, "%lx %lx %s\n", at, size, name);
	return (code_fn *)(arena + offset);
}

KEEP static void native_leaf(long rounds)
{
	while (rounds--)
		sink = rounds;
}

KEEP static void run_for(code_fn *code, uint64_t ms)
{
	const char *speed = getenv("WORKLOAD_SPEED");
	uint64_t wanted_ns = ms * 1000000 / (speed ? strtoul(speed, NULL, 10) : 1);
	uint64_t last_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (uint64_t used_ns = 0; used_ns < wanted_ns;) {
		uint64_t step_ns;

		code(500000, native_leaf);
		step_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - last_ns;
		last_ns += step_ns;
		used_ns += step_ns < LONGEST_STEP_NS ? step_ns : LONGEST_STEP_NS;
	}
}

static void await_file(const char *path)
{
	while (access(path, F_OK))
		usleep(10000);
}

static void move(size_t from, size_t to)
{
	uint64_t old = (uintptr_t)(arena + from), new = (uintptr_t)(arena + to);

	memcpy(arena + to, arena + from, strlen(loop));
	put_record(1, (uint64_t[]){ 0, new, old, new, strlen(loop), 0 }, 6, NULL, 0);
}

static void run_in_child(void)
{
	if (fork()) {
		run_for(emit(0, loop, "second"), 150);
		wait(NULL);
	} else {
		open_files();
		run_for(emit(0, loop, "first"), 450);
	}
}

/* Pauses on both sides, so that files' times can tell what came before the fork. */
static bool has_forked_child(void)
{
	pid_t child;

	fflush(NULL);
	usleep(40000);
	child = fork();
	usleep(40000);
	return child;
}

/*
 * A grandchild runs `first` from its grandparent and `second` from its parent, once there is a file
 * named "go". With `recompiles`, both have by then put `later` at those addresses, and at one where
 * the grandchild has code that nothing names. Each then leaves a file of its function's name.
 */
static void run_in_grandchild(bool recompiles, bool waits)
{
	static const char *const names[] = { "first", "second" };
	code_fn *inherited[2];

	for (size_t i = 0; i < 2; i++) {
		if (i)
			open_files();
		inherited[i] = emit(1024 * i, loop, names[i]);
		if (!has_forked_child())
			continue;
		for (size_t at = 0; recompiles && at < 3; at++)
			emit(1024 * at, loop, "later");
		if (recompiles)
			run_for(emit(3072, loop, "own"), 60);
		fflush(NULL);
		close(creat(names[i], 0600));
		if (waits)
			wait(NULL);
		return;
	}
	await_file("go");
	run_for(inherited[0], 450);
	run_for(inherited[1], 150);
	run_for((code_fn *)memcpy(arena + 2048, loop, sizeof(loop)), 45);
}

/* A child runs `first`, and then `second` at its address: its own, or its parent's if shared. */
static void replace_in_child(bool shared, bool cued)
{
	code_fn *code = emit(0, loop, "first");

	if (has_forked_child()) {
		if (shared) {
			await_file("ran");
			emit(0, loop, "second");
			close(creat("replaced", 0600));
		}
		wait(NULL);
		return;
	}
	if (cued && !close(creat("forked", 0600)))
		await_file("go");
	run_for(code, 450);
	if (shared) {
		close(creat("ran", 0600));
		await_file("replaced");
	} else {
		open_files();
		emit(0, loop, "second");
	}
	run_for(code, 150);
}

/* Right after a fork, both compile at one address, and only the parent announces its code. */
static void race_with_child(void)
{
	if (fork()) {
		emit(0, loop, "later");
		emit(1024, loop, "last"); /* the map's time dates only its last line */
		fflush(NULL);
		wait(NULL);
		return;
	}
	run_for((code_fn *)memcpy(arena, loop, sizeof(loop)), 150);
	_exit(0);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 3 ? argv[1] : "";
	int fd = strstr(mode, "memfd")	  ? memfd_create("code", 0) :
		 !strcmp(mode, "deleted") ? open(".", O_TMPFILE | O_RDWR, 0600) :
					    -1;

	if (argc != 3 || (fd >= 0 && ftruncate(fd, 4096)))
		return 2;
	format = argv[2];
	arena = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		     fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
	/* Long enough for the file's times to show that it was written after it was mapped. */
	if (fd >= 0 && !close(fd))
		usleep(20000);
	open_files();
	if (!strcmp(mode, "calls")) {
		run_for(emit(0, framed, "first"), 450);
		run_for(emit(64, frameless, "second"), 150);
	} else if (!strcmp(mode, "move")) {
		run_for(emit(0, loop, "first"), 225);
		move(0, 1024);
		run_for(emit(0, loop, "second"), 150);
		run_for((code_fn *)(arena + 1024), 225);
	} else if (!strcmp(mode, "fork")) {
		run_in_child();
	} else if (!strcmp(mode, "race")) {
		race_with_child();
	} else if (strstr(mode, "grandchild")) {
		run_in_grandchild(strstr(mode, "recompile"), !strstr(mode, "orphan"));
	} else if (strstr(mode, "replace")) {
		replace_in_child(fd >= 0, strstr(mode, "cued"));
	} else if (!strcmp(mode, "unended")) {
		run_for(emit(0, loop, "first"), 450);
		fprintf(map, "%lx b second", (uintptr_t)memcpy(arena + 64, loop, sizeof(loop)));
		fflush(map);
		run_for((code_fn *)(arena + 64), 150);
	} else if (!strcmp(mode, "cued")) {
		/* As reuse, but each function waits for a file of its name. */
		code_fn *code = emit(0, loop, "first");

		await_file("first");
		run_for(code, 450);
		await_file("second");
		run_for(emit(0, loop, "second"), 150);
	} else {
		run_for(emit(0, loop, "first"), 450);
		run_for(emit(strcmp(mode, "reuse") ? 64 : 0, loop, "second"), 150);
	}
	return 0;
}
