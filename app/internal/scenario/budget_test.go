package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// playBudget takes n pull requests from their opening to their merge, all queued at one time, and
// returns the App's calls and writes for each. The server is left to answer every step of every
// pull request on its own, as it would if people made them, so nothing is saved by coalescing.
func playBudget(w *world, n int) (calls, writes float64) {
	w.ci.pause()
	callsBefore, writesBefore := w.gh.AppUsage()
	var prs []*pr
	for i := range n {
		p := w.propose(draft{files: files{fmt.Sprint("f", i): "1"}, untested: true})
		w.quiet()
		p.status("ci", "success")
		w.quiet()
		w.approve(p)
		w.quiet()
		prs = append(prs, p)
	}
	w.ci.resume()
	w.wantMerged(prs...)
	w.quiet()
	callsAfter, writesAfter := w.gh.AppUsage()
	return float64(callsAfter-callsBefore) / float64(n), float64(writesAfter-writesBefore) / float64(n)
}

func BenchmarkAPIBudget(b *testing.B) {
	for _, method := range []string{"merge", "squash"} {
		for _, n := range []int{40, 400} {
			b.Run(fmt.Sprint(method, "/", n), func(b *testing.B) {
				var calls, writes float64
				for b.Loop() {
					w := newWorld(b, withRules("merge: {method: "+method+"}"))
					w.gh.SetRateLimit(1_000_000, time.Hour, http.StatusForbidden)
					calls, writes = playBudget(w, n)
				}
				b.ReportMetric(calls, "calls/PR")
				b.ReportMetric(writes, "writes/PR")
			})
		}
	}
}

// playChecks takes a batch of n pull requests with 20 checks from opening to merge, and returns the calls
// that count against the hourly budget. With early, each is approved before its own CI has run.
func playChecks(t testing.TB, n int, early bool, rules string) []sandbox.Call {
	jobs := numbered("job", 20)
	w := newWorld(t, withOnlyRules("checks: {queue: ["+strings.Join(jobs, ", ")+"]}\nslots: 1\n"+rules))
	w.gh.SetHardships(sandbox.Hardships{CallsPerHour: 5000, TokenETags: true})
	w.ci.pause()
	w.open("first").wantCheck("needs") // which has the repository's labels made
	var blocker struct{ Number int }   // it gathers them into one batch
	w.api("admin", "POST", "/issues", map[string]any{"title": "Wait", "labels": []string{"merge-blocker"}}, &blocker)
	return paid(w.callsDuring(func() {
		var prs []*pr
		for i := range n {
			p := w.propose(draft{files: files{fmt.Sprint("f", i): "1"}, untested: true})
			if w.quiet(); early {
				w.approve(p)
				w.quiet()
			}
			if w.runCI(p.head, jobs); !early {
				w.approve(p)
				w.quiet()
			}
			prs = append(prs, p)
		}
		w.api("admin", "PATCH", fmt.Sprint("/issues/", blocker.Number), map[string]string{"state": "closed"}, nil)
		for runs := 1; !prs[n-1].read().Merged; runs++ {
			c := w.ci.await(runs)
			w.ci.vouch(c)
			w.runCI(c.sha, jobs)
		}
	}))
}

func BenchmarkPaidCalls(b *testing.B) {
	for _, method := range []string{"merge", "squash"} {
		for _, early := range []bool{false, true} {
			for _, n := range []int{1, 5, 20} {
				b.Run(fmt.Sprint(method, "/early=", early, "/", n), func(b *testing.B) {
					var calls []sandbox.Call
					for b.Loop() {
						calls = playChecks(b, n, early, "merge: {method: "+method+"}")
					}
					b.ReportMetric(float64(len(calls))/float64(n), "paid/PR")
					b.ReportMetric(float64(len(only(calls, sandbox.Call.Write)))/float64(n), "writes/PR")
				})
			}
		}
	}
}

func TestTwentyChecksCostLittle(t *testing.T) {
	const batch = 5
	(&world{t: t}).wantAtMost(0*15*batch, "a batch", playChecks(t, batch, true, ""))
}

func TestTheAPIBudgetHolds(t *testing.T) {
	if calls, writes := playBudget(newWorld(t), 40); calls > 25 || writes > 8 {
		t.Errorf("%.1f calls and %.1f writes for each pull request, want at most 25 and 8", calls, writes)
	}
}

func TestAnIdleResyncIsConditional(t *testing.T) {
	w := newWorld(t, withResync())
	w.open("a").wantCheck("Not queued")
	resyncs := func(n int) []sandbox.Call {
		from := len(w.gh.Calls())
		w.until("it has resynced", func() bool {
			lists := 0
			for _, c := range w.gh.Calls()[from:] {
				if c.App && strings.HasSuffix(c.Path, "/pulls") {
					lists++
				}
			}
			return lists >= n
		})
		return w.gh.Calls()[from:]
	}
	resyncs(3)

	for _, c := range resyncs(2) {
		if c.App && !strings.HasPrefix(c.Path, "/app") && c.Status != http.StatusNotModified {
			t.Errorf("%s %s: %d", c.Method, c.Path, c.Status)
		}
	}
}

func TestTheLastOfTheBudgetIsKeptForLanding(t *testing.T) {
	w := newWorld(t, withMetrics())
	w.ci.pause()
	p := w.open("a")
	w.approve(p)
	w.ci.await(1)
	w.quiet()

	w.gh.SetRateLimit(200, time.Hour, http.StatusForbidden)
	for i := 0; !strings.Contains(w.log.String(), "calls wait"); i++ {
		w.open(fmt.Sprint("noise", i))
		w.quiet()
	}
	w.visitor("").shows(widgetsPage, "rate limit is running low", "landings go on")
	w.wantMetrics(`github_wait_seconds{.*} .*`, `trouble_seconds{.*} 0`)
	w.ci.resume()

	w.wantMerged(p)
}
