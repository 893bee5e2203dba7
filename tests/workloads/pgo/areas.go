// For `go build -pgo`. `kind` chooses which of two types a call reaches, and which of two calls,
// both too large to be inlined without a profile, takes the time.
package main

// The linker sets it, since an import would be compiled again for each profile.
var kind string

type shape interface{ area(n int) int }
type square struct{}
type circle struct{}

func (*square) area(n int) int { return grind(n, 3) }
func (*circle) area(n int) int { return grind(n, 5) }

func grind(n, step int) int {
	for i := 0; i < 200; i++ {
		n = n*step + i
	}
	return n
}

func large[T int | uint](n T) T {
	for i := T(0); i < 100; i++ {
		n = (n*3+i)*(n*5+i) ^ (n*7+i)*(n*9+i) ^ (n*11+i)*(n*13+i) ^ (n*15+i)*(n*17+i)
		n = (n*3+i)*(n*5+i) ^ (n*7+i)*(n*9+i) ^ (n*11+i)*(n*13+i) ^ (n*15+i)*(n*17+i)
	}
	return n
}

// It is inlined, so its call is found only by its own name and first line.
func measure(s shape, n int) int {
	return s.area(n) // virtual
}

//go:noinline
func work(s shape, signed bool, n int) int {
	n = measure(s, n)
	if signed {
		return large(n) // signed
	}
	return int(large(uint(n))) // unsigned
}

func main() {
	var s shape = &circle{}
	if kind == "square" {
		s = &square{}
	}
	for n := 0; n < 300000; n++ {
		work(s, kind == "square", n)
	}
}
