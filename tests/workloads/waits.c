/* Threads that wait for known things. usage: waits SCENE */
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline)) static
#else
#define KEEP __attribute__((noipa)) static
#endif
#define HOLD_MS 300

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER,
		       queue_lock = PTHREAD_MUTEX_INITIALIZER, *heap_lock;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct {
	long before[5];
	pthread_mutex_t lock;
} account = { .lock = PTHREAD_MUTEX_INITIALIZER };
static volatile int after, is_over;
static int ends[2], naps_apart;

KEEP void nap(long ms)
{
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
	after++;
}

/* One function waits for the lock, and another releases it. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LOCK(name, lock, take, release)       \
	KEEP void *wants_##name(void *unused) \
	{                                     \
		take(lock);                   \
		release(lock);                \
		return unused;                \
	}                                     \
	KEEP void releases_##name(void)       \
	{                                     \
		release(lock);                \
		after++;                      \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
LOCK(table, &table_lock, pthread_mutex_lock, pthread_mutex_unlock)
LOCK(account, &account.lock, pthread_mutex_lock, pthread_mutex_unlock)
LOCK(heap, heap_lock, pthread_mutex_lock, pthread_mutex_unlock)
LOCK(index, &index_lock, pthread_rwlock_rdlock, pthread_rwlock_unlock)

KEEP void *wants_work(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	while (!is_over)
		pthread_cond_wait(&has_work, &queue_lock);
	pthread_mutex_unlock(&queue_lock);
	return unused;
}

KEEP void gives_work(void)
{
	pthread_mutex_lock(&queue_lock);
	is_over = 1;
	pthread_mutex_unlock(&queue_lock);
	pthread_cond_signal(&has_work);
	after++;
}

static void *only_naps(void *unused)
{
	nap(HOLD_MS);
	return unused;
}

/* The main thread has started the program, which may take more CPU time than an idle one has. */
static void nap_apart(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, only_naps, NULL);
	pthread_join(thread, NULL);
}

/* Each thread waits for HOLD_MS. */
static void locks(void)
{
	void *(*waiters[])(void *) = { wants_table, wants_account, wants_heap, wants_index,
				       wants_work };
	pthread_t threads[5];

	heap_lock = calloc(1, sizeof(pthread_mutex_t));
	pthread_mutex_lock(&table_lock);
	pthread_mutex_lock(&account.lock);
	pthread_mutex_lock(heap_lock);
	pthread_rwlock_wrlock(&index_lock);
	for (int i = 0; i < 5; i++)
		pthread_create(&threads[i], NULL, waiters[i], NULL);
	if (naps_apart)
		nap_apart();
	else
		nap(HOLD_MS);
	releases_table();
	releases_account();
	releases_heap();
	releases_index();
	gives_work();
	for (int i = 0; i < 5; i++)
		pthread_join(threads[i], NULL);
}

KEEP void asks(void)
{
	after += (int)read(ends[0], (char[1]){ 0 }, 1);
}

KEEP void answers(void)
{
	after += (int)write(ends[1], "", 1);
}

static void converse(void)
{
	if (!fork()) {
		nap(HOLD_MS);
		answers();
		nap(HOLD_MS);
		_exit(0);
	}
	asks();
	wait(NULL);
}

static void through_pipe(void)
{
	if (!pipe(ends))
		converse();
}

static void through_loopback(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (void *)&address, sizeof(address)) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }) ||
	    connect(ends[1], (void *)&address, sizeof(address)))
		exit(1);
	ends[0] = accept(listener, NULL, NULL);
	converse();
}

KEEP void long_naps(void)
{
	for (int i = 0; i < 10; i++)
		nap(50);
	after++;
}

KEEP void brief_naps(void)
{
	for (int i = 0; i < 500; i++)
		usleep(200);
	after++;
}

static void naps(void)
{
	long_naps();
	brief_naps();
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	naps_apart = !strcmp(scene, "locks-apart");
	(!strcmp(scene, "locks") || naps_apart ? locks :
	 !strcmp(scene, "pipe")		       ? through_pipe :
	 !strcmp(scene, "loopback")	       ? through_loopback :
						 naps)();
	return 0;
}
