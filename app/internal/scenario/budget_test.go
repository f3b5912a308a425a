package scenario

import (
	"fmt"
	"net/http"
	"slices"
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

// A journey is a batch of pull requests with 20 checks, on its way from opening to merge.
type journey struct {
	method string
	batch  int
	// early has each approved before its own CI has started, and not after it has passed.
	early bool
	// slow puts a resync between any two checks that pass, as in a run of 20 minutes.
	slow bool
}

// play returns the calls that count against the hourly budget.
func (j journey) play(t testing.TB) (*world, []sandbox.Call) {
	jobs := numbered("job", 20)
	options := []option{withOnlyRules(fmt.Sprintf("checks: {queue: [%s]}\nslots: 1\nmerge: {method: %s}", strings.Join(jobs, ", "), j.method))}
	if j.slow {
		options = append(options, withResync())
	}
	w := newWorld(t, options...)
	w.gh.SetHardships(sandbox.Hardships{CallsPerHour: 5000, TokenETags: true})
	w.ci.pause()
	w.open("first").wantCheck("needs") // which has the repository's labels made

	var blocker struct{ Number int } // it gathers them into one batch
	w.api("admin", "POST", "/issues", map[string]any{"title": "Wait", "labels": []string{"merge-blocker"}}, &blocker)
	runCI := func(sha string, followed bool) {
		w.report(sha, "pending", jobs...)
		for _, job := range jobs {
			if from := len(w.gh.Calls()); j.slow && followed {
				w.until("it has resynced", func() bool { return slices.ContainsFunc(w.callsSince(from), isPulse) })
			}
			w.report(sha, "success", job)
		}
	}
	return w, paid(w.callsDuring(func() {
		var last *pr
		for i := range j.batch {
			last = w.propose(draft{files: files{fmt.Sprint("f", i): "1"}, untested: true})
			if w.quiet(); !j.early {
				runCI(last.head, false)
			}
			w.approve(last)
			if w.quiet(); j.early {
				runCI(last.head, true)
			}
		}
		w.api("admin", "PATCH", fmt.Sprint("/issues/", blocker.Number), map[string]string{"state": "closed"}, nil)
		for runs := 1; !last.read().Merged; runs++ {
			c := w.ci.await(runs)
			w.ci.vouch(c)
			runCI(c.sha, true)
		}
	}))
}

func BenchmarkPaidCalls(b *testing.B) {
	for _, j := range []journey{
		{"merge", 1, false, false}, {"merge", 5, false, false}, {"merge", 20, false, false}, {"squash", 5, false, false},
		{"merge", 5, true, false}, {"merge", 5, false, true}, {"merge", 5, true, true},
	} {
		b.Run(fmt.Sprintf("%s,batch=%d,early=%t,slow=%t", j.method, j.batch, j.early, j.slow), func(b *testing.B) {
			var calls []sandbox.Call
			for b.Loop() {
				_, calls = j.play(b)
			}
			b.ReportMetric(float64(len(calls))/float64(j.batch), "paid/PR")
			b.ReportMetric(float64(len(only(calls, sandbox.Call.Write)))/float64(j.batch), "writes/PR")
		})
	}
}

func TestAPullRequestWithTwentyChecksCostsFifteenCalls(t *testing.T) {
	const batch = 5
	w, calls := journey{method: "merge", batch: batch}.play(t)
	w.wantAtMost(15*batch, "the batch", calls)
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
