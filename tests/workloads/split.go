// Splits its time 3:1 between two callers of a function that has no frame.
package main

import (
	"syscall"
)

var sink uint64

func cpuMicroseconds() int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1000
}

//go:noinline
func churn() {
	for i := uint64(0); i < 200000; i++ {
		sink = sink*3 + i
	}
}

// WORKLOAD_SPEED, a single digit, divides the time.
func burn(us int64) {
	if speed, found := syscall.Getenv("WORKLOAD_SPEED"); found {
		us /= int64(speed[0] - '0')
	}
	for end := cpuMicroseconds() + us; cpuMicroseconds() < end; {
		churn()
	}
}

type cart struct{}

//go:noinline
func (*cart) heavy() { burn(450000) }

//go:noinline
func light(done chan bool) {
	burn(150000)
	done <- true
}

func main() {
	done := make(chan bool)
	new(cart).heavy()
	go light(done)
	<-done
}
