package turns

import (
	"os"
	"syscall"
	"testing"
)

var sum int

func turn(b *testing.B, turns int) {
	if os.Getenv("TROUBLE") == "error" {
		b.Fatal("no input")
	}
	for i := 0; i < b.N; i++ {
		for j := 0; j < turns; j++ {
			sum += j
		}
	}
}

func BenchmarkTurn(b *testing.B) {
	b.Run("base", func(b *testing.B) { turn(b, 10000) })
	b.Run("more", func(b *testing.B) { turn(b, 10300) })
}

func BenchmarkNap(b *testing.B) {
	for _, name := range []string{"without", "with"} {
		b.Run(name, func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				turn(&testing.B{N: 100}, 20000)
				if name == "with" {
					syscall.Nanosleep(&syscall.Timespec{Nsec: 1850000}, nil)
				}
			}
		})
	}
}
