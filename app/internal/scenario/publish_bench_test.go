package scenario

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
	"github.com/submit-queue/submit-queue/internal/state"
)

// BenchmarkPublishing gives the time from a landing to the last of its publications, by GitHub's clock.
func BenchmarkPublishing(b *testing.B) {
	const destinations = 30
	for _, c := range []struct {
		changed int
		latency time.Duration
	}{{1, 0}, {destinations, 0}, {destinations, 100 * time.Millisecond}} {
		b.Run(fmt.Sprintf("changed=%d/latency=%s", c.changed, c.latency), func(b *testing.B) {
			w := newWorld(b)
			var folders []string
			for i := range destinations {
				folders = append(folders, fmt.Sprint("lib-", i))
				w.destination(folders[i])
			}
			change := func(folders []string, round int) files {
				changed := files{}
				for _, folder := range folders {
					changed[fmt.Sprint(folder, "/file-", round)] = fmt.Sprintln(folder, round)
				}
				return changed
			}
			settle := func() {
				for _, folder := range folders {
					w.wantDestination(folder, state.PublishCurrent)
				}
				w.quiet()
			}
			w.commit("main", change(folders, 0))
			w.commit("main", files{rulesPath: basicRules + publishing("", folders...)})
			settle()
			w.gh.SetHardships(sandbox.Hardships{Latency: c.latency})

			var lags []float64
			for b.Loop() {
				changed := folders[destinations-c.changed:]
				p := w.propose(draft{files: change(changed, len(lags)+1)})
				w.approve(p)
				w.wantMerged(p)
				for _, folder := range changed {
					w.wantPublished(folder, "main")
				}
				var landed, published time.Time
				for _, u := range w.gh.RefUpdates() {
					if u.Ref == "refs/heads/main" && u.Repo == widgets {
						landed = u.Time
					} else if u.Ref == "refs/heads/main" {
						published = u.Time
					}
				}
				lags = append(lags, published.Sub(landed).Seconds())
				settle()
			}
			slices.Sort(lags)
			b.ReportMetric(lags[len(lags)/2], "s-median")
			b.ReportMetric(lags[len(lags)-1], "s-worst")
		})
	}
}
