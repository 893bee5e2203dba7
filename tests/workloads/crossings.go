// Usage: crossings MILLISECONDS SCENE...
// Each scene changes stacks in its own way, for that much CPU time, under a function of its name.
// The scenes nested and foreign need crossings_back.go, as a file that exports may define no C.
package main

/*
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#ifdef __clang__
#define FRAMED APART
#else
#define FRAMED __attribute__((noinline, optimize("no-omit-frame-pointer")))
#endif
#define SPIN for (int i = 0; i < 300000; i++) sink++

// It puts Go's own thread-local word far from the thread pointer.
__thread char storage[6000];
static volatile long sink;
__attribute__((weak)) void back(int levels);

APART void clobbering(void)
{
#ifdef __x86_64__
	__asm__ volatile("mov $8, %%rbp" ::: "rbp");
#endif
	SPIN;
}

FRAMED void framed_leaf(void) { volatile int local = 0; SPIN; sink += local; }
FRAMED void with_frame(void) { framed_leaf(); storage[sink & 1]++; }
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

APART void sort(void)
{
	int numbers[4000];

	for (unsigned i = 0; i < 4000; i++)
		numbers[i] = i * 2654435761U >> 8;
	qsort(numbers, 4000, sizeof(int), compare);
}

// It goes on after the callback, which may have moved the goroutine's stack.
FRAMED void call_back(int levels) { back(levels); SPIN; }
APART void *own_thread(void *unused) { for (int i = 0; i < 5; i++) call_back(0); return unused; }
void in_thread(void) { pthread_t id; pthread_create(&id, 0, own_thread, 0); pthread_join(id, 0); }

// Go's handler passes this signal on to the one that it has replaced.
APART void on_signal(int number) { SPIN; }
__attribute__((constructor)) void before_go(void) { signal(SIGPIPE, on_signal); }
APART void raise_one(void) { raise(SIGPIPE); sink++; }

APART void block(int ms) { usleep(1000 * ms); sink++; }
*/
import "C"

import (
	"os"
	"strconv"
	"time"
)

var sink int
var kept []byte

//go:noinline
func spin() {
	for i := 0; i < 300000; i++ {
		sink += i
	}
}

//go:noinline
func descend(levels int, then func()) {
	var room [100]int
	if room[levels%100] = levels; levels > 0 {
		descend(levels-1, then)
	} else {
		then()
	}
	sink += room[sink&63]
}

func apart(work func()) {
	done := make(chan bool)
	go func() { work(); done <- true }()
	<-done
}

func bare()    { C.clobbering() }
func framed()  { C.with_frame() }
func library() { C.sort() }
func nest()    { C.call_back(1) }
func nested()  { apart(nest) }
func foreign() { C.in_thread() }
func signals() { C.raise_one() }
func grow()    { descend(300, func() {}) }
func growth()  { apart(grow) }
func deep()    { descend(300, func() { spin(); C.clobbering() }) }

func clock() {
	for i := 0; i < 10000; i++ {
		sink += time.Now().Nanosecond()
	}
}

func allocate() {
	for i := 0; i < 20; i++ {
		kept = make([]byte, 100000)
	}
}

func main() {
	scenes := map[string]func(){"bare": bare, "framed": framed, "library": library, "nested": nested,
		"foreign": foreign, "signals": signals, "growth": growth, "deep": deep, "clock": clock,
		"allocate": allocate}
	ms, _ := strconv.Atoi(os.Args[1])
	for _, name := range os.Args[2:] {
		if name == "block" {
			C.block(C.int(ms))
			continue
		}
		for end := C.clock() + C.clock_t(ms)*1000; C.clock() < end; {
			scenes[name]()
		}
	}
}
