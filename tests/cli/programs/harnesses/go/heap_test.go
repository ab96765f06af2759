package turns

import (
	"os"
	"strconv"
	"testing"
)

var kept any
var buffer []byte

func BenchmarkHeap(b *testing.B) {
	if os.Getenv("TROUBLE") == "skip" {
		b.Skip("no input")
	}
	size := 1024
	if os.Getenv("TROUBLE") == "waste" {
		size = 8192
	}
	b.Run("buffer", func(b *testing.B) {
		kept = make([]byte, 100000)
		for i := 0; i < b.N; i++ {
			buffer = make([]byte, size)
			spin(100000)
		}
	})
	b.Run("small", func(b *testing.B) {
		for i := 0; i < b.N; i++ {
			kept = &struct{ next any }{}
		}
	})
	b.Run("map", func(b *testing.B) {
		for i := 0; i < b.N; i++ {
			table := map[string]int{}
			for j := 0; j < 2000; j++ {
				table[strconv.Itoa(j)] = j
			}
		}
	})
}
