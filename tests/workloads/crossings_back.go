// The callback of crossings.go.
package main

// void call_back(int levels);
import "C"

//export back
func back(levels C.int) {
	descend(10, func() {})
	spin()
	if levels > 0 {
		C.call_back(levels - 1)
	}
}
