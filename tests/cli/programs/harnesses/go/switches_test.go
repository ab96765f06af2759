package turns

import (
	"os"
	"sync/atomic"
	"testing"
)

var progress atomic.Int64

// The cost of a round trip depends on which side waits for the other, which preemption can change.
func roundTrips(trips int) func(*testing.B) {
	return func(b *testing.B) {
		there, back, done := make(chan int), make(chan int), make(chan int)
		go func() {
			for {
				select {
				case ball := <-there:
					back <- ball
				case <-done:
					return
				}
			}
		}()
		for i := 0; i < b.N*trips; i++ {
			there <- i
			<-back
		}
		close(done)
	}
}

func BenchmarkSwitch(b *testing.B) {
	// This would keep the scavenger at work, and its timer pending.
	if os.Getenv("TROUBLE") == "garbage" {
		buffer = make([]byte, 512<<20)
		buffer = nil
	}
	b.Run("base", roundTrips(100))
	b.Run("more", roundTrips(103))
}

// With no select, either order costs the same.
func BenchmarkVolley(b *testing.B) {
	there, back := make(chan int), make(chan int)
	go func() {
		for ball := range there {
			back <- ball
		}
	}()
	for i := 0; i < b.N; i++ {
		there <- i
		<-back
	}
	close(there)
}

// It never blocks, so only preemption lets the writer run.
func BenchmarkBackground(b *testing.B) {
	work := func() {
		for i := 0; i < 500; i++ {
			progress.Load()
		}
	}
	queue := make(chan int, 1<<17)
	go func() {
		for range queue {
			work()
		}
	}()
	for i := 0; i < b.N; i++ {
		work()
		queue <- i
	}
	b.StopTimer()
	close(queue)
}

func BenchmarkSpin(b *testing.B) {
	for i := 0; i < b.N; i++ {
		var done atomic.Bool
		go done.Store(true)
		for !done.Load() {
		}
	}
}
