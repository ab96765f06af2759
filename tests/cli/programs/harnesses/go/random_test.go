package turns

import (
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"sort"
	"strconv"
	"testing"
)

func numbers(count int) map[int]bool {
	table := map[int]bool{}
	for i := 0; i < count; i++ {
		table[i] = true
	}
	return table
}

// It shows both the map's seed and where its iteration began.
func order(table map[int]bool) (keys []int) {
	for key := range table {
		keys = append(keys, key)
	}
	return keys
}

var firstOrder = order(numbers(30))

// Uses up random numbers and the thread that has them, which ends with its goroutine.
func BenchmarkNeighbour(b *testing.B) {
	for i := 0; i < b.N; i++ {
		done := make(chan []int)
		go func() {
			runtime.LockOSThread()
			done <- order(numbers(30))
		}()
		<-done
	}
}

var drawn = map[int64]bool{}

func BenchmarkDraws(b *testing.B) {
	fmt.Fprintln(os.Stderr, "\norders", firstOrder, order(numbers(30)))
	before := len(drawn)
	for i := 0; i < 1000; i++ {
		drawn[rand.Int63()] = true
	}
	fmt.Fprintln(os.Stderr, "new", len(drawn)-before)
}

// Go calls the first more often if it is quick.
func BenchmarkTable(b *testing.B) {
	turns, _ := strconv.Atoi(os.Getenv("SIZE"))
	b.Run("first", func(b *testing.B) { turn(b, turns) })
	fmt.Fprintln(os.Stderr, "\ninput", rand.Int63())
}

func lookUp(lookups int) func(*testing.B) {
	return func(b *testing.B) {
		table, keys := map[string]int{}, []string{}
		for i := 0; i < 13; i++ {
			keys = append(keys, strconv.Itoa(i))
			table[keys[i]] = i
		}
		b.ResetTimer()
		for i := 0; i < b.N; i++ {
			for j := 0; j < lookups*len(keys); j++ {
				sum += table[keys[j%len(keys)]]
			}
		}
	}
}

func BenchmarkLookup(b *testing.B) {
	b.Run("base", lookUp(100))
	b.Run("more", lookUp(103))
}

func BenchmarkSeeded(b *testing.B) {
	b.Run("grow", func(b *testing.B) { numbers(b.N) })
	b.Run("iterate", func(b *testing.B) {
		table := numbers(2000)
		b.ResetTimer()
		for i := 0; i < b.N; i++ {
			sort.Ints(order(table))
		}
	})
}

// Each collection visits all of the runtime's threads.
func BenchmarkCollect(b *testing.B) {
	for i := 0; i < b.N; i++ {
		runtime.GC()
	}
}
