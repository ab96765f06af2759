// Counts page faults from Go, with nothing but libpapikit.so.1 and its header.
//
//	go run .
package main

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

// touch writes to fresh pages, each of which faults once. It sleeps now and then, which is when
// Go would move an unlocked goroutine to another thread.
func touch(pages int) {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, pages*page,
		syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	defer syscall.Munmap(memory)
	syscall.Madvise(memory, syscall.MADV_NOHUGEPAGE)
	for i := 0; i < pages; i++ {
		memory[i*page] = 1
		if i%20 == 0 {
			time.Sleep(time.Millisecond)
		}
	}
}

// faults gives the least of a few counts: the runtime faults too, when it first runs some code
// or grows its own memory.
func faults(pages int) int64 {
	var least int64
	for run := 0; run < 5; run++ {
		counts, err := Count("PAGE_FAULTS", func() { touch(pages) })
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		if run == 0 || counts[0] < least {
			least = counts[0]
		}
	}
	return least
}

func main() {
	fmt.Printf("1000 pages: %d faults\n", faults(1000))

	lines := make([]chan string, 3)
	for i := range lines {
		lines[i] = make(chan string)
		go func(pages int, line chan<- string) {
			line <- fmt.Sprintf("%d pages in a goroutine: %d faults", pages, faults(pages))
		}(100*(i+1), lines[i])
	}
	for _, line := range lines {
		fmt.Println(<-line)
	}

	_, err := Count("PAGE_FAULTZ", func() {})
	fmt.Println(err)
}
