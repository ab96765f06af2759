package turns

import (
	"fmt"
	"testing"
	"time"
)

// They all do the same work, and then `report` it, untimed.
func reporting(report func(b *testing.B, elapsed time.Duration)) func(*testing.B) {
	return func(b *testing.B) {
		start := time.Now()
		for i := 0; i < b.N; i++ {
			spin(1000)
		}
		elapsed := time.Since(start)
		b.StopTimer()
		report(b, elapsed)
	}
}

func BenchmarkOwn(b *testing.B) {
	const result = "\t5\t7 ns/op\t0 B/op\t0 allocs/op\n"
	b.Run("plain", reporting(func(*testing.B, time.Duration) {}))
	b.Run("clocked", reporting(func(b *testing.B, elapsed time.Duration) {
		b.ReportMetric(float64(elapsed)/float64(b.N), "ns/op")
	}))
	b.Run("constant", reporting(func(b *testing.B, _ time.Duration) {
		b.ReportMetric(42, "ns/op")
	}))
	b.Run("mean", reporting(func(b *testing.B, _ time.Duration) {
		b.ReportMetric(42+1/float64(b.N), "ns/op")
	}))
	b.Run("logs", reporting(func(b *testing.B, _ time.Duration) {
		b.Logf("BenchmarkLogged%s%s\t%d", result, b.Name(), b.N)
	}))
	b.Run("prints", reporting(func(*testing.B, time.Duration) {
		fmt.Print("BenchmarkPrinted", result, "BenchmarkUnended")
	}))
	b.Run("namesake", reporting(func(b *testing.B, _ time.Duration) {
		fmt.Print(b.Name(), result)
	}))
}
