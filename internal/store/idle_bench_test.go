//go:build unix

package store

import (
	"context"
	"log/slog"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

// BenchmarkIdle measures the share of a core that it takes to wait for work.
func BenchmarkIdle(b *testing.B) {
	s, err := Open(b.Context(), storetest.Storage(b), slog.Default())
	ok(b, err)
	defer s.Close()
	rest := func(context.Context, *Lease) (time.Time, error) { return time.Time{}, nil }
	ctx, stop := context.WithCancel(b.Context())
	var working sync.WaitGroup
	working.Go(func() { _ = s.Work(ctx, rarely, map[Lane]Worker{LaneApp: rest, LaneQueue: rest, LanePicks: rest}) })
	defer working.Wait()
	defer stop()
	time.Sleep(time.Second) // for River to start

	used := func() time.Duration {
		var usage syscall.Rusage
		ok(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(used()-before).Seconds()/b.Elapsed().Seconds(), "%core")
}
