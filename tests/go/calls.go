// Calls Go functions in every way that is hard to time, each a known number of times.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const calls = 10

// Its frame is large, so that the stack grows and moves on the way down.
//
//go:noinline
func descend(depth int) int {
	var frame [64]int
	frame[depth] = depth
	if depth == 1 {
		time.Sleep(2 * time.Millisecond)
		return 1
	}
	return descend(depth-1) + frame[depth]
}

// It runs for long enough to be preempted, since the collector stops it.
//
//go:noinline
func spin(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum += i ^ sum>>3
	}
	return sum
}

//go:noinline
func fail(n int) int {
	if n%2 == 1 {
		panic("odd")
	}
	return n
}

// A defer in a loop is run by the runtime, which then enters the function where no jump leads.
//
//go:noinline
func survive(n int) (result int) {
	for i := 0; i < 1; i++ {
		defer func() {
			if recover() != nil {
				result = -1
			}
		}()
	}
	return fail(n)
}

//go:noinline
func leave() {
	runtime.Goexit()
}

//go:noinline
func stay(entered chan bool) {
	entered <- true
	<-make(chan bool)
}

// This many cases make a jump table.
//
//go:noinline
func choose(n int) int {
	switch n {
	case 0:
		return 3
	case 1:
		return 14
	case 2:
		return 15
	case 3:
		return 92
	case 4:
		return 65
	case 5:
		return 35
	case 6:
		return 89
	case 7:
		return 79
	case 8:
		return 32
	}
	return 0
}

type counter struct{ total int }

//go:noinline
func (c *counter) add(n int) {
	c.total += n
}

//go:noinline
func coldStart[T int | float64](n T) T {
	return n * 2
}

func together(count int, work func()) {
	var group sync.WaitGroup
	for i := 0; i < count; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			work()
		}()
	}
	group.Wait()
}

func shapes() {
	var sum counter
	together(8, func() {
		for i := 0; i < calls; i++ {
			if descend(50) != 1275 {
				panic("wrong sum")
			}
		}
	})
	go runtime.GC()
	together(8, func() { spin(2000000) })
	for i := 0; i < calls; i++ {
		sum.add(survive(i) + choose(i) + coldStart(i) + int(coldStart(float64(i))))
	}
	together(3, leave)
	entered := make(chan bool)
	go stay(entered)
	<-entered
	fmt.Println(sum.total)
}

//go:noinline
func parks() {
	time.Sleep(50 * time.Millisecond)
}

//go:noinline
func blocks() {
	pause := syscall.NsecToTimespec(50e6)
	for syscall.Nanosleep(&pause, &pause) != nil {
	}
}

// While one goroutine is parked, another keeps the only thread busy.
func waits() {
	runtime.GOMAXPROCS(1)
	for i := 0; i < 3; i++ {
		blocks()
	}
	go func() {
		for {
			spin(1000)
			runtime.Gosched()
		}
	}()
	for i := 0; i < 3; i++ {
		parks()
	}
}

func stuck() {
	fmt.Println("ready")
	fmt.Scanln()
	entered := make(chan bool)
	go func() { stay(entered) }()
	<-entered
	fmt.Println("inside")
	fmt.Scanln()
}

// As many calls as the next argument says.
func loop() {
	var sum counter
	count, _ := strconv.Atoi(os.Args[2])
	for i := 0; i < count; i++ {
		sum.add(i)
	}
}

var modes = map[string]func(){"shapes": shapes, "waits": waits, "stuck": stuck, "loop": loop}

func main() {
	modes[os.Args[1]]()
}
