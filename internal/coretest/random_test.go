package coretest

import (
	"flag"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	histories = flag.Uint64("histories", 450, "how many random histories to play")
	seed      = flag.Uint64("seed", 0, "play only this random history, and tell it")
)

func TestRandomHistoriesKeepThePromises(t *testing.T) {
	if *seed != 0 {
		w := play(*seed)
		if t.Log("\n" + w.story()); w.audit.broken != "" {
			t.Error(w.audit.broken)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // a history keeps next to nothing
	var (
		next, failed, pulls, landed, runs atomic.Uint64
		workers                           sync.WaitGroup
		began                             = time.Now()
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := next.Add(1); seed <= *histories; seed = next.Add(1) {
				w := play(seed)
				pulls.Add(uint64(len(w.github.pulls)))
				landed.Add(uint64(len(w.audit.landings)))
				runs.Add(uint64(len(w.ci.runs)))
				if w.audit.broken == "" {
					continue
				}
				if t.Errorf("-seed %d: %s", seed, w.audit.broken); failed.Add(1) == 1 {
					t.Log("\n" + w.story())
				}
			}
		})
	}
	workers.Wait()
	t.Logf("%d histories in %v: %d pull requests, %d runs, %d landed", *histories, time.Since(began).Round(time.Second), pulls.Load(), runs.Load(), landed.Load())
}
