package store

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

func BenchmarkOpen(b *testing.B) {
	for b.Loop() {
		s, err := Open(b.Context(), storetest.Storage(b), slog.Default())
		ok(b, err)
		ok(b, s.Close())
	}
}

// BenchmarkDelay measures how late a run starts, after a wake-up and after a timer.
func BenchmarkDelay(b *testing.B) {
	s, err := Open(b.Context(), storetest.Storage(b), slog.Default())
	ok(b, err)
	defer s.Close()
	ok(b, s.PutRepository(b.Context(), repo(widgets), true))
	runs := make(puppet)
	ctx, stop := context.WithCancel(b.Context())
	var working sync.WaitGroup
	working.Go(func() { _ = s.Work(ctx, rarely, map[Lane]Worker{LaneQueue: runs.work}) })
	defer working.Wait()
	defer stop()

	const pause = 50 * time.Millisecond
	current := <-runs
	measure := func(prompt func(*testing.B) time.Time) func(*testing.B) {
		return func(b *testing.B) {
			var delays []time.Duration
			for b.Loop() {
				due := prompt(b)
				current = <-runs
				delays = append(delays, current.began.Sub(due))
			}
			slices.Sort(delays)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(slices.Max(delays).Seconds()*1000, "max-ms")
		}
	}
	b.Run("wake", measure(func(b *testing.B) time.Time {
		current.done()
		time.Sleep(pause + rand.N(pause)) // out of step with any poll
		woken := time.Now()
		ok(b, s.Wake(ctx, LaneQueue, widgets))
		return woken
	}))
	b.Run("timer", measure(func(*testing.B) time.Time {
		due := time.Now().Add(pause + rand.N(pause))
		current.end(due, nil)
		return due
	}))
}
