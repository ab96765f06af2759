package turns

import (
	"os"
	"testing"
)

//go:noinline
func spin(turns int) {
	for j := 0; j < turns; j++ {
		sum += j
	}
}

func afterSetup(setup, turns int) func(*testing.B) {
	return func(b *testing.B) {
		spin(setup)
		for i := 0; i < b.N; i++ {
			spin(turns)
		}
	}
}

func BenchmarkSetup(b *testing.B) {
	b.Run("none", afterSetup(0, 1000))
	b.Run("light", afterSetup(100000, 1000))
	b.Run("heavy", afterSetup(1000000, 1000))
	b.Run("long", afterSetup(0, 1000000))
	if os.Getenv("TROUBLE") == "untimed" {
		b.Run("untimed", func(b *testing.B) { b.ReportMetric(0, "ns/op") })
	}
}
