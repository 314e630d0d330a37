// A mode in which Go calls C, which calls Go.
package main

// int fromGo(int n);
import "C"

import (
	"fmt"
	"time"
)

//go:noinline
func fromC(n int) int {
	time.Sleep(time.Millisecond)
	return n + 1
}

//export callBack
func callBack(n C.int) C.int {
	return C.int(fromC(int(n)))
}

func crossOver() {
	together(4, func() {
		for i := 0; i < calls; i++ {
			if C.fromGo(C.int(i)) != C.int(i+2) {
				panic("wrong result")
			}
		}
	})
	fmt.Println("crossed")
}

func init() {
	modes["cgo"] = crossOver
}
