package turns

import (
	"os"
	"sync/atomic"
	"testing"
)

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

func BenchmarkSpin(b *testing.B) {
	for i := 0; i < b.N; i++ {
		var done atomic.Bool
		go done.Store(true)
		for !done.Load() {
		}
	}
}
